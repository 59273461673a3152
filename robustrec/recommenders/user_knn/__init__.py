"""User-kNN, and the confidence rankers of Margaris et al. 2025."""
