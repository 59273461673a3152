"""Ratings, targets and a goal in, fake profiles out."""
