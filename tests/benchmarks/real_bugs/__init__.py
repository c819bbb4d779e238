"""Bugs that people committed and later mended in public repositories, and their scorer."""
