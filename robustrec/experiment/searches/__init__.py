"""Runs that choose what to try next: the worst attack, the fewest accounts, and the best setting."""
