"""Consumers of the run tree: listeners, events, logs, traces and progress."""
