"""Waiting, spawning and closing. Nothing here knows of a step."""
