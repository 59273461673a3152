"""From a scenario file to a checked plan."""
