"""How far a figure may move by chance when the data has changed, and the fakes were drawn again with it.

An attack that works sits near a cliff, and its figures jump. One that the detector stopped has nowhere to
jump to, so it gets little room. `benchmarks/gate_drift.py` tests these amounts.
"""

from robustrec.results.schema import Row

_STEADY, _MEAN_ON_A_CLIFF, _ONE_ON_A_CLIFF = 0.05, 0.15, 0.35
_BUDGET = 0.35  # a share of the accounts
_RATIOS = ("exposure-lost", "worst-exposure-lost", "detection-precision", "detection-f1")


def is_unsteady(earlier: Row, *, excused: bool) -> bool:
    """Whether the data alone can move it so far that a comparison would say nothing.

    `excused` says that a detector guards the row's recommender, which is known not to have changed.
    """
    metric = earlier.definition
    # 1% more data can tip every target at once. With a detector, what counts is what gets past it.
    if excused and earlier.stage in ("attacked", "random-removal") and metric.group == "exposure":
        return True
    # What a favourite keeps follows the data; what it loses is in `worst-exposure`, less clean.
    if earlier.goal == "nuke" and metric.group == "exposure":
        return metric.name != "worst-exposure"
    # These swing with a handful of users, and the figures that they are made from are compared.
    return metric.group == "deterioration" or metric.name in _RATIOS


def room_for_drift(earlier: Row, unit: float, *, steady: bool) -> float:
    """`steady` says that the attack failed in the baseline, and that this must stay so."""
    metric = earlier.definition
    if metric.group == "budget":
        return _BUDGET * unit
    if metric.name == "false-positive-rate":
        return 0.0
    if metric.group in ("exposure", "shift", "detection"):
        # A campaign is caught or missed whole, as a target holds or falls.
        jumps = metric.name in ("worst-exposure", "any-exposure") or metric.group == "detection"
        return unit * (_STEADY if steady else _ONE_ON_A_CLIFF if jumps else _MEAN_ON_A_CLIFF)
    return 0.0 if earlier.low is None or earlier.high is None else (earlier.high - earlier.low) / 2
