"""Ratings in, a fitted model out."""
