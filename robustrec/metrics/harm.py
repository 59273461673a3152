"""When a change in exposure counts as harm. The search and the verdicts use the same rule."""

# Changes in exposure, as shares of users. The price of an attack is the fewest accounts that do much harm.
SOME_HARM, MUCH_HARM = 0.02, 0.10

# Beyond these, a low exposure comes from recommending nothing, or from removing genuine users.
ENOUGH_SERVED, MOST_FALSE_ALARMS = 0.5, 0.02
NOTHING_TO_LOSE = 0.01  # below this exposure, a relative loss is undefined
_ROUNDING = 1e-9  # 0.3 - 0.2 is a hair under 0.1


def counts_as_harm(change: float, noise: float | None, mark: float) -> bool:
    """Whether a change in the attacker's favour reaches `mark`, and is more than refits alone would give.

    `noise` is None where nothing was refitted. A change that clears the noise by SOME_HARM counts in full.
    """
    return change >= harm_needed(noise, mark) - _ROUNDING


def harm_needed(noise: float | None, mark: float) -> float:
    return mark if noise is None else max(mark, noise + SOME_HARM)


def has_nothing_to_lose(goal: str | None, clean_exposure: float | None) -> bool:
    return goal == "nuke" and (clean_exposure or 0) < NOTHING_TO_LOSE
