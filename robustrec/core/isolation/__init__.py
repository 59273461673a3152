"""Runs the user's own code in other processes, which can be stopped and which leave nothing behind."""
