"""Seeds the generators that libraries use when they are given none, so that stages differ by data alone."""

import random
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np


def seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed % 2**64)
    else:
        others = [finder for finder in sys.meta_path if not isinstance(finder, _SeedsTorch)]
        sys.meta_path[:] = [_SeedsTorch(seed % 2**64), *others]


class _SeedsTorch:
    """Seeds torch when it is first imported. That takes seconds, which most plug-ins need not pay."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_seed(torch: ModuleType) -> None:
                execute(torch)
                torch.manual_seed(self._seed)

            loader.exec_module = execute_and_seed
        return spec
