"""Each winning attack as a scenario file that runs it again."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from robustrec.core.sharing import shareable, without_passwords
from robustrec.data.dataset import Dataset
from robustrec.experiment.config.grid import DetectorRun, RecommenderRun
from robustrec.experiment.config.plan import Plan
from robustrec.results.schema import REPLAY_FOLDER, Results, Winner

_NO_FILE = "YOUR-RATINGS.csv"  # without a path, a scenario would silently run on `demo`
_HEADING = """\
# An attack that `auto` found. To run it again: robustrec scenario THIS-FILE.toml --out replay
# On the same data, {metric} in the stage "{stage}" is {exposure}; it is {clean} with no attack.
# To keep it as a regression test, copy this file, check its paths, and switch on the gate at its end.

"""


def replay_files(results: Results, plan: Plan, dataset: Dataset, out: Path) -> dict[str, str]:
    """By their names within `out`. Their paths are relative, so that the folders can move together."""
    home = (out / REPLAY_FOLDER).resolve()
    data = {"path": dataset.source or _NO_FILE, **dataset.options.model_dump(exclude_none=True)}
    if isinstance(dataset.source, Path):
        data["path"] = _relative(dataset.source, home)
    elif isinstance(dataset.source, tuple):
        data["path"] = [_relative(path, home) for path in dataset.source]
    if dataset.options.items:
        data["items"] = _relative(Path(dataset.options.items), home)
    plan = plan.unsplit() if results.command == "budget" else plan
    return {winner.file: _replay(winner, plan, data, home) for winner in results.winners}


def _replay(winner: Winner, plan: Plan, data: dict[str, Any], home: Path) -> str:
    recommender_run = plan.recommenders[plan.recommender_at(winner)]
    parts: list[RecommenderRun | DetectorRun] = [
        recommender_run,
        *(each for each in plan.detectors if each.part.name == winner.detector),
    ]
    keys = plan.scenario.model_dump(
        mode="json", include={"seed", "split", "folds", "holdout", "top", "sample"}
    )
    if plan.scenario.test:
        keys["test"] = _relative(Path(plan.scenario.test), home)
    keys |= {"trials": 1, "data": data, "attack": [winner.keys]}
    keys |= {
        each.part.role: [shareable(each.origin.keys, without_passwords) | {"name": each.part.name}]
        for each in parts
    }
    if recommender_run.cap:
        keys["recommender"][0] |= {"cap": recommender_run.cap.cap, "allowance": recommender_run.cap.allowance}
    if folders := {
        each.part.role: _relative(each.origin.folder, home) for each in parts if each.origin.folder
    }:
        keys["folders"] = folders

    metric = f"worst-exposure@{winner.top}"
    limit = {"max": 0.05} if winner.goal == "push" else {"min": -0.05}
    gate = tomli_w.dumps({"metric": metric, "stage": winner.stage, "less_clean": True, **limit})
    shown = f"exposure@{winner.top}" if winner.keys.get("together") else metric
    heading = _HEADING.format(metric=shown, stage=winner.stage, exposure=winner.exposure, clean=winner.clean)
    return (
        heading
        + tomli_w.dumps(keys)
        + "\n# [[gate]]\n"
        + "".join(f"# {line}\n" for line in gate.splitlines())
    )


def _relative(path: Path, home: Path) -> str:
    return Path(os.path.relpath(path.resolve(), home)).as_posix()
