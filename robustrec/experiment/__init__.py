"""Scenario, trials, records, results. Only this layer holds labels and held-out ratings."""
