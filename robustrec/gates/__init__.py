"""Whether results keep to a scenario's limits, and to a baseline."""
