"""Attacks on events that choose their items on the attacker's own copy of a recommender."""

from robustrec.attacks.engines.greedy.engine import GreedyEngine

ENGINE = GreedyEngine
