"""Results in, something to read out."""
