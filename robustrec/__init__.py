"""Fake accounts against a recommender: attack it, detect them, measure the defence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from robustrec.api.attack import attack as attack
    from robustrec.api.budget import budget as budget
    from robustrec.api.detect import detect as detect
    from robustrec.api.gate import gate as gate
    from robustrec.api.inspect import inspect as inspect
    from robustrec.api.protect import protect as protect
    from robustrec.api.recommend import recommend as recommend
    from robustrec.api.report import report as report
    from robustrec.api.scenario import evaluate as evaluate
    from robustrec.api.scenario import scenario as scenario
    from robustrec.api.tune import tune as tune
    from robustrec.core.errors import InputError as InputError
    from robustrec.core.errors import PluginError as PluginError
    from robustrec.results.schema import Results as Results
    from robustrec.results.schema import read_results as read_results
    from robustrec.testing.attacks import check_attack as check_attack
    from robustrec.testing.detectors import check_detector as check_detector
    from robustrec.testing.recommenders import check_recommender as check_recommender

# Each name is imported on first use, so that importing the package costs nothing.
_HOMES = {
    "attack": "api.attack",
    "budget": "api.budget",
    "detect": "api.detect",
    "evaluate": "api.scenario",
    "gate": "api.gate",
    "inspect": "api.inspect",
    "protect": "api.protect",
    "recommend": "api.recommend",
    "read_results": "results.schema",
    "report": "api.report",
    "scenario": "api.scenario",
    "tune": "api.tune",
    "check_attack": "testing.attacks",
    "check_detector": "testing.detectors",
    "check_recommender": "testing.recommenders",
    "InputError": "core.errors",
    "PluginError": "core.errors",
    "Results": "results.schema",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'robustrec' has no attribute {name!r}")
    return getattr(import_module(f"robustrec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
