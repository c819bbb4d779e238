"""Functions over shapes: types, schemas, structure and drawings."""
