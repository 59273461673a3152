"""Recommenders that give each user and item a vector of factors."""
