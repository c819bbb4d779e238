"""What outlasts a run: checkpoints, the store and the cache. docs/storage.md has the format."""
