"""Takes the measurements, one part and dataset at a time, and keeps each in the work folder."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import robustrec
from reproduction.datasets import SOURCES, Source
from reproduction.timing import overheads
from robustrec.core.declarations import locate, read_toml
from robustrec.data.dataset import Dataset

Record = dict[str, Any]


class Part(NamedTuple):
    measure: Callable[[Dataset, Source], Record]
    datasets: tuple[str, ...]


def _keys(scenario: str) -> dict[str, Any]:
    return read_toml(locate("scenarios", scenario))


def _run(keys: dict[str, Any], data: Dataset) -> Record:
    results = robustrec.scenario(keys, data=data, jobs=1)
    if results.failures:
        raise SystemExit(f"Part of the run on {data.summary.name} failed: {results.failures[0].message}")
    return {"results": results.model_dump(mode="json", exclude_none=True)}


def _quality(data: Dataset, source: Source) -> Record:
    return _run(_keys("margaris-quality") | {"sample": source.sample}, data)


def _one_fold(data: Dataset, source: Source) -> Record:
    keys = _keys("margaris-quality")
    stars = keys["recommender"][-1]
    scaled = {"kind": ["plain", "confstrict", "weighted"], "similarity": "pearson", "neighbours": 200}
    return _run(keys | {"trials": 1, "recommender": [scaled, stars]}, data)


def _tuning(data: Dataset, source: Source) -> Record:
    seed = _keys("margaris-quality")["seed"]
    robustrec.tune("demo", jobs=1)  # loads the kernels, which neither timing should pay for
    start = time.process_time()
    grid = robustrec.tune(data, seed=seed, jobs=1).grid
    tuned = time.process_time()
    robustrec.evaluate(data, "weighted", top=3, seed=seed, jobs=1)
    return {"grid": grid.to_dict("list"), "cost": (tuned - start) / (time.process_time() - tuned)}


PARTS = {
    "quality": Part(_quality, tuple(SOURCES)),
    "one-fold": Part(_one_fold, ("ml-1m",)),
    "tuning": Part(_tuning, tuple(SOURCES)),
    "overhead": Part(lambda data, source: {"cases": overheads(data.ratings)}, ("ml-latest-small", "ml-1m")),
    "moradi": Part(
        lambda data, source: _run(_keys("moradi") | {"sample": source.sample}, data),
        ("ml-100k", "ml-1m", "ciaodvd", "book-crossing", "jester"),
    ),
    "attack": Part(lambda data, source: _run(_keys("paper"), data), ("ml-1m", "amazon-music")),
}


def measure(part: str, name: str, folder: Path, work: Path) -> None:
    start = time.process_time()
    record = PARTS[part].measure(SOURCES[name].read(folder), SOURCES[name])
    record["seconds"] = time.process_time() - start
    work.mkdir(parents=True, exist_ok=True)
    (work / f"{part}.{name}.json").write_text(json.dumps(record))
    print(f"{part} on {name}: {record['seconds']:.0f} CPU seconds", flush=True)


def kept(part: str, work: Path) -> dict[str, Record]:
    """By dataset."""
    paths = {name: work / f"{part}.{name}.json" for name in PARTS[part].datasets}
    if not all(path.exists() for path in paths.values()):
        raise SystemExit(f"{work} lacks results of the part {part!r}. Add it to --measure.")
    return {name: json.loads(path.read_text()) for name, path in paths.items()}
