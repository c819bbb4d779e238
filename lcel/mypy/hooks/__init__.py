"""Where mypy calls the plugin: each hook starts a walk, and reports what it finds."""
