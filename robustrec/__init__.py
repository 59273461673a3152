"""Fake accounts against a recommender: attack it, detect them, measure the defence."""
