"""Keeps finished work on disk, so that a killed run goes on where it stopped."""

import hashlib
import os
import platform
import shutil
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from robustrec.core.declarations import bundled, is_code, is_file, read_toml
from robustrec.core.isolation.calls import sources_of
from robustrec.experiment.config.plan import Plan

M = TypeVar("M", bound=BaseModel)

_LIBRARIES = ("robustrec", "numpy", "scipy", "pandas", "numba", "scikit-learn", "torch")


class Checkpoint:
    """Named documents of one run. Without a folder they stay in memory."""

    def __init__(self, home: Path | None = None, run: str = "") -> None:
        self._held: dict[str, Any] = {}
        self._folder = home and home / run
        if home and self._folder:
            for stale in set(home.glob("*")) - {self._folder}:
                shutil.rmtree(stale, ignore_errors=True)  # a file manager leaves files of its own
            self._folder.mkdir(parents=True, exist_ok=True)

    def save(self, name: str, document: BaseModel) -> None:
        if self._folder is None:
            self._held[name] = document
            return
        partial = self._folder / ".partial"
        partial.write_text(document.model_dump_json(), "utf-8")
        partial.replace(self._folder / name)

    def load(self, name: str, kind: type[M]) -> M | None:
        """None for work that is not done, or whose file a power cut left incomplete."""
        if self._folder is None:
            return self._held.get(name)
        try:
            return kind.model_validate_json((self._folder / name).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def drop(self, name: str) -> None:
        self._held.pop(name, None)
        if self._folder:
            (self._folder / name).unlink(missing_ok=True)


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def fingerprint(plan: Plan, base: Path) -> str:
    """Changes with anything that could change a figure: data, settings, our code, and the user's."""
    entries = (*plan.scenario.attack, *plan.scenario.recommender, *plan.scenario.detector)
    if any(not isinstance(kind, str) for entry in entries for kind in entry.kind or ()):
        return plan.token  # what a live object holds cannot be known
    digest = hashlib.sha256(plan.ratings.digest.encode())
    settings = [plan.scenario.model_dump(exclude={"gate", "tolerance", "data"}), *map(dict, plan.parts)]
    digest.update(repr([settings, plan.target_sets(), plan.ratings.feedback, versions(), release()]).encode())
    if info := plan.ratings.item_info:
        digest.update("\0".join(info.titles).encode() + np.packbits(info.genres).tobytes())
    for path in sorted({*_named_files(settings, base), *_named_files(settings, Path())}):
        digest.update(repr((path.stat().st_size, path.stat().st_mtime_ns)).encode())
    return digest.hexdigest()[:32]


@cache
def release() -> str:
    """A digest of our code and bundled parts, which tells apart even installs with one version number."""
    parts = [path for folder in ("attacks", "detectors") for path in bundled(folder).iterdir()]
    files = [*sorted(Path(__file__).parents[2].rglob("*.py")), *sorted(parts)]
    digest = hashlib.sha256()
    for path in files:
        if path.is_file() and not path.name.startswith("."):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))  # as git writes them on Windows
    return digest.hexdigest()[:12]


def _named_files(setting: Any, base: Path) -> Iterator[Path]:
    """Files that the settings name: scripts, profiles, and the packages of plug-ins."""
    if isinstance(setting, dict | list | tuple):
        for each in setting.values() if isinstance(setting, dict) else setting:
            yield from _named_files(each, base)
    elif isinstance(setting, str):
        if is_code(setting) and (sources := sources_of(setting.partition(":")[0])):
            yield from sources
        elif os.path.isfile(base / setting):  # noqa: PTH113 - any text may be here, and this never raises
            yield base / setting
            if is_file(setting):
                yield from _named_files(read_toml(base / setting), (base / setting).parent)
