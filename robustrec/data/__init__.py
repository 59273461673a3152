"""Ratings: holding, reading and splitting them."""
