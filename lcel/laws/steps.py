"""The small steps that generated pipelines are made of."""
