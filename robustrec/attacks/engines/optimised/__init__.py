"""Attacks that try campaigns out on a surrogate of the recommender, and launch the best."""

from robustrec.attacks.engines.optimised.engine import OptimisedEngine

ENGINE = OptimisedEngine
