"""The exposure cap: its limits, giving out places, and choosing a cap."""
