"""Attacks that try campaigns out on a surrogate of the recommender, and launch the best."""
