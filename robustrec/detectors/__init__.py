"""Ratings in; a score, a flag and reasons for each account out."""
