"""What the source spells out, and what mypy makes of it."""
