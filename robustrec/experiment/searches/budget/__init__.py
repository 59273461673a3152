"""The fewest accounts with which a given attack reaches a given exposure."""
