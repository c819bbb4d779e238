"""The values that the libraries give, followed through code that has no annotations."""
