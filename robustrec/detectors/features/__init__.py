"""Numbers that describe each account."""
