"""The rules, one to a file. A file's name is its rule's, and its docstring is the rule's page."""
