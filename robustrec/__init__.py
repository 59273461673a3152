"""Fake accounts against a recommender: attack it, detect them, measure the defence.

Each command is a function here, such as `scenario`, `detect` and `budget`. The classes are what they return,
and what your own attack, detector, recommender or metric is built from.
"""

import lazy_loader

__version__ = "0.3.0"

# The public names are listed in __init__.pyi. Each is imported on first use, so importing this costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
