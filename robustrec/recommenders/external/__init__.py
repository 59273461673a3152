"""The user's own recommenders: a Python object, or any program."""
