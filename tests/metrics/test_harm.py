"""The one rule for what counts as harm."""

import pytest

from robustrec.metrics.harm import MUCH_HARM, SOME_HARM, counts_as_harm


@pytest.mark.parametrize(
    ("change", "noise", "some", "much"),
    [
        (0.019, None, False, False),
        (0.02, None, True, False),
        (0.3 - 0.2, None, True, True),
        (0.02, 0.0, True, False),
        (0.05, 0.04, False, False),
        (0.10, 0.08, True, True),  # in full, not less the noise
        (0.40, 0.39, False, False),
        (-0.5, None, False, False),
        (float("nan"), None, False, False),
    ],
)
def test_a_change_must_reach_the_mark_and_clear_the_noise(change, noise, some, much):
    assert [counts_as_harm(change, noise, mark) for mark in (SOME_HARM, MUCH_HARM)] == [some, much]
