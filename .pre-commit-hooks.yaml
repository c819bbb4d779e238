- id: lcel-check
  name: lcel check
  description: Find broken LangChain pipelines, LangGraph graphs and agents.
  entry: lcel check
  language: python
  additional_dependencies: [".[check]"]
  types_or: [python, jupyter]
  # A changed prompt breaks its callers, which may be in files that did not change.
  pass_filenames: false
