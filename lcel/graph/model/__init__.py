"""What a graph is made of, and the pure function from one checkpoint to the next."""
