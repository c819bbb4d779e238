"""What is known of a graph, worked out once. `records` says what the rules are given."""
