"""From the trials' records to figures."""
