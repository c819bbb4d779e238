"""The built-in steps, one file for each idea."""
