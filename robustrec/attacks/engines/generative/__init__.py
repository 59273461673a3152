"""The engine of attacks that train a generator against a discriminator."""

from robustrec.attacks.engines.generative.engine import GenerativeEngine

ENGINE = GenerativeEngine
