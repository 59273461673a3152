"""The attack `auto`: a search for the worst attack at each size, and for the fewest accounts that do harm."""
