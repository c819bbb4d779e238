"""How work runs: contexts, threads, tasks, streams, plans and runs. It knows no combinator."""
