"""Checks that anyone can run on their own attack, detector or recommender, and the pytest plug-in."""
