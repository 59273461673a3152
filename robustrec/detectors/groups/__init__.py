"""The search for groups of accounts that act together."""
