- id: lcel-check
  name: lcel check
  description: Find broken LangChain pipelines and LangGraph graphs.
  entry: lcel check
  language: python
  additional_dependencies: [".[mypy]"]
  types_or: [python, jupyter]
  # A changed prompt breaks its callers, which may be in files that did not change.
  pass_filenames: false
