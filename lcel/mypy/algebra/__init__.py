"""What flows between steps, and whether it will do for the next. These are pure functions."""
