"""The `robustrec_gate` fixture. Every pytest run imports this file, so it imports nothing else of ours."""

import shlex
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from robustrec.results.schema import Results


@pytest.fixture
def robustrec_gate(request: pytest.FixtureRequest) -> Callable[..., "Results"]:
    """Runs a scenario, with the arguments of `robustrec.scenario`, and fails unless every gate holds."""
    return partial(_run_and_judge, request.node.nodeid)


def _run_and_judge(test: str, scenario: Any = "ci", **options: Any) -> "Results":
    import robustrec
    from robustrec.reporting.render.terminal import as_text
    from robustrec.reporting.reports.run import outcome

    __tracebackhide__ = True
    results = robustrec.scenario(scenario, **options)
    if not results.passed:
        pytest.fail(
            f"{as_text(outcome(results))}\nThis test alone: pytest {shlex.quote(test)}", pytrace=False
        )
    if results.judgement is None:
        pytest.fail(
            "Nothing was judged. Give a baseline, or a scenario with gates, such as 'ci'.", pytrace=False
        )
    return results
