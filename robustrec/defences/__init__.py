"""Defences that work on any recommender."""
