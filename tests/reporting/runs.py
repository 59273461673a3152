"""Small real runs, and ways to bend their figures."""

import io
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from unittest.mock import patch

import pytest

import robustrec
from robustrec.cli.main import main
from robustrec.reporting.assessment.verdicts import Assessment
from robustrec.reporting.render.terminal import as_text
from robustrec.reporting.reports.run import describe
from tests.experiment.stand_ins import FRAME, small_scenario


@cache
def stopped():
    """Both goals of one attack, on 12 targets each, with a detector that removes exactly the fakes."""
    keys = small_scenario(trials=3)
    keys["attack"]["targets"] = 4
    return run(keys)


def run(keys, data=FRAME, **options):
    return robustrec.scenario(keys, data=data, jobs=1, **options)


def matches(record, where):
    return all(getattr(record, key) == value for key, value in where.items())


def edited(results, changes, field="rows", **where):
    """With `changes` made to the records that match; None removes them."""
    records = getattr(results, field)
    assert any(matches(each, where) for each in records)
    kept = [
        each.model_copy(update=changes) if matches(each, where) else each
        for each in records
        if changes is not None or not matches(each, where)
    ]
    return results.model_copy(update={field: kept})


def value_of(results, **where):
    (row,) = (row for row in results.rows if matches(row, where))
    return row.value


def verdict(results, recommender="weighted", defence="FlagsHaters"):
    view = Assessment(results)
    return view.verdict(next(each for each in view.recommenders if each.name == recommender), defence)


def page_one(results):
    return as_text(describe(results).front)


def command(*words):
    """The exit code, and all that was printed."""
    printed = io.StringIO()
    with (
        patch("sys.argv", ["robustrec", *map(str, words)]),
        redirect_stdout(printed),
        redirect_stderr(printed),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return stop.value.code, printed.getvalue()
