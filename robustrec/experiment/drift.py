"""How far a figure moves by chance when the data grows a little."""

from robustrec.experiment.results import Row


def room_for_drift(earlier: Row, unit: float) -> float:
    return 0.0 if earlier.low is None or earlier.high is None else (earlier.high - earlier.low) / 2
