"""The work on one fold: attacking, defending, fitting and scoring."""
