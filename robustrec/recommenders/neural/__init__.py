"""Recommenders that are trained by gradient descent. `recommender` and `models` do not import torch."""
