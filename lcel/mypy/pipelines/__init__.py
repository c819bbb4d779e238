"""What each kind of step does with its input, and what makes a graph go wrong."""
