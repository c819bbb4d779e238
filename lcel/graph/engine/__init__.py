"""Running a graph: its nodes, its threads and its streams."""
