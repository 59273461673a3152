"""The record of a run. Reports and gates read nothing else, and reading it runs nothing."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field, JsonValue

from robustrec.core.errors import InputError
from robustrec.core.settings import Settings, validate
from robustrec.data.dataset import DataSummary
from robustrec.data.feedback import Goal

FORMAT = 2
REPLAY_FOLDER = "attacks"  # in an output folder
LARGEST_FILE = 500_000_000

Stage = Literal["clean", "attacked", "sanitised", "clean-sanitised", "random-removal", "refit"]

Role = Literal["attack", "recommender", "detector"]
KNN_COLUMNS = ("similarity", "neighbours", "threshold")


class Place(Settings):
    """The leading columns of metrics.csv; None where one does not apply."""

    attack: str | None = None
    goal: Goal | None = None
    size: str | None = None
    accounts: int | None = None
    fillers: str | None = None
    recommender: str | None = None
    similarity: str | None = None
    neighbours: int | None = None
    threshold: float | None = None
    detector: str | None = None
    stage: Stage

    def where(self) -> str:
        """In words, for a message."""
        attack = self.attack and f"{self.attack} {self.goal}" + (f" of size {self.size}" if self.size else "")
        columns = {"fillers": self.fillers, "K": self.neighbours, "T": self.threshold}
        settings = [
            self.similarity,
            *(f"{key}={value}" for key, value in columns.items() if value is not None),
        ]
        stage = self.stage + (f" by {self.detector}" if self.detector else "")
        return ", ".join(filter(None, [attack, self.recommender, *settings, stage]))


class Row(Place):
    metric: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0


class WorstTarget(Place):
    """The target behind `worst-exposure@N` at the longest N, followed through the stages."""

    item: str
    title: str = ""
    trial: int
    top: int
    clean: float | None = None
    attacked: float | None = None
    sanitised: dict[str, float | None] = Field(default_factory=dict)  # by detector
    noise: float | None = None  # how far refits alone moved an item as popular; None without refits


class Winner(Place):
    """The worst attack that `auto` found with up to `accounts`, measured again with fresh fakes.

    `size` is None for a size that only the search for the price tried.
    """

    item: str
    title: str = ""
    typical: bool = False  # on the median of the drawn targets, and not on the weakest target
    top: int
    clean: float
    exposure: float  # in this stage
    noise: float | None = None  # as in WorstTarget
    used: int  # the accounts that it took, which may be fewer than were allowed
    keys: dict[str, JsonValue]  # the [[attack]] entry that makes it
    knows: str = ""  # what a real attacker would need to know
    targets_tried: int  # one at a time, at this size
    file: str = ""  # the scenario that replays it, in the output folder


class Cap(Place):
    """The exposure cap of one recommender, and what it does to the clean lists."""

    cap: float
    allowance: int
    chosen: bool = False  # by `cap = "auto"`
    affordable: bool = True  # false where "auto" found no cap that keeps lists full at a small cost
    uncapped: str | None = None  # the name of the same recommender without the cap, if it was run
    short_lists: int = 0  # scored users whose list the cap made shorter
    filling_cap: float | None = None  # where there are any, the smallest cap that fills them


class Screening(Place):
    """One detector in one trial."""

    trial: int
    fakes: int
    caught: int
    genuine: int
    false_alarms: int
    average_precision: float | None = None
    precisions: tuple[float, ...] = ()  # at recalls evenly spaced from 0 to 1


class RocCurve(Place):
    true_positive_rates: tuple[float, ...]  # at false-positive rates evenly spaced from 0 to 1


class Failure(Place):
    trial: int | None = None
    message: str


class Comparison(Settings):
    """`first` less `second` on clean data, paired by user."""

    first: Place
    second: Place
    metric: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    anova_p: float | None = None


class Suspect(Settings):
    item: str
    title: str = ""
    goal: Goal
    accounts: int


class Audit(Settings):
    """What a detector finds in the untouched file."""

    detector: str
    flagged: int
    items: tuple[Suspect, ...] = ()


class TargetSet(Settings):
    """The items that stood for one `targets` count or share in one trial."""

    goal: Goal
    targets: str
    trial: int
    items: tuple[str, ...]


class Part(Settings):
    """An attack, recommender or detector as it was run."""

    role: Role
    name: str
    kind: str
    own: bool = False  # the user's code or program, rather than ours
    summary: str = ""
    source: str = ""
    settings: dict[str, JsonValue] = Field(default_factory=dict)


class Budget(Place):
    """The fewest accounts seen to reach the mark; `accounts` is None where none up to `limit` did."""

    target: str
    title: str = ""
    top: int
    mark: float  # the exposure to reach, or for a nuke the share of it to lose
    limit: int
    clean: float | None = None
    served: float | None = None  # the smallest share of users with a list, at any size
    false_alarms: float | None = None  # the largest share of genuine accounts removed
    curve: tuple[tuple[int, float | None], ...] = ()  # (accounts, exposure)
    # Where `auto` chose the target. A push must then add `mark` to the clean exposure.
    chosen: Literal["weakest", "typical"] | None = None
    unclear: int | None = None  # fewer accounts that reached the mark too, but within the training noise


class Check(Settings):
    """One gate, or one kind of figure against the baseline. It passes if it has no problems."""

    kind: Literal["run", "gate", "baseline"]
    name: str
    figures: int = 0  # how many were judged
    closest: str = ""  # a sentence on the one nearest its limit
    problems: tuple[str, ...] = ()  # sentences, the worst first


class Judgement(Settings):
    checks: tuple[Check, ...] = Field(min_length=1)
    notes: tuple[str, ...] = ()  # on the baseline
    rerun: str


class Measured(Settings):
    """Everything that trials give. Parts of a run add up by joining each field."""

    rows: Sequence[Row] = ()
    worst: Sequence[WorstTarget] = ()
    screenings: Sequence[Screening] = ()
    curves: Sequence[RocCurve] = ()
    comparisons: Sequence[Comparison] = ()
    audits: Sequence[Audit] = ()
    budgets: Sequence[Budget] = ()
    winners: Sequence[Winner] = ()
    caps: Sequence[Cap] = ()
    failures: Sequence[Failure] = ()
    notes: Sequence[str] = ()  # sentences on what limits the figures


class Results(Measured):
    """All that a run measured, and all that is needed to repeat it. `to_frame` gives the figures."""

    format: Literal[1, 2] = 2  # 2 only adds to 1, so a file of format 1 opens as it is
    command: Literal["scenario", "evaluate", "budget"]
    name: str
    rerun: str  # the command line that gives these figures again
    scenario: dict[str, JsonValue]  # with every default filled in
    seed: int
    trials: int
    scored_users: int
    data: DataSummary
    versions: dict[str, str]
    parts: Sequence[Part] = ()
    targets: Sequence[TargetSet] = ()
    judgement: Judgement | None = None  # where there were gates or a baseline

    @property
    def exit_code(self) -> int:
        """3 if part of the run failed, else 1 if a gate did, else 0."""
        checks = self.judgement.checks if self.judgement else ()
        return 3 if self.failures else int(any(check.problems for check in checks))

    @property
    def passed(self) -> bool:
        return not self.exit_code

    def __repr__(self) -> str:
        state = "passed" if self.passed else "failed"
        return f"Results({self.name!r} on {self.data.name!r}: {len(self.rows):,} figures, {state})"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        """Page one of the report. A notebook looks for this on the object, hence the imports from above."""
        from robustrec.reporting.render.pages import to_fragment
        from robustrec.reporting.reports.run import findings, outcome

        return to_fragment([*findings(self), *outcome(self)])

    def to_frame(self) -> pd.DataFrame:
        """The rows of metrics.csv as a pandas DataFrame."""
        frame = pd.DataFrame([vars(row) for row in self.rows], columns=list(Row.model_fields))
        numbers = dict.fromkeys(("threshold", "value", "low", "high"), "float64")
        return frame.astype(numbers | {"accounts": "Int64", "neighbours": "Int64"})

    def to_json(self) -> str:
        """A line a record, so that a committed baseline gives short diffs."""
        keys = self.model_dump(mode="json", exclude_none=True)
        lines = []
        for key in sorted(keys, key=lambda key: key in Measured.model_fields):
            value = keys[key]
            records = isinstance(value, list) and value
            text = "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]" if records else json.dumps(value)
            lines.append(f' "{key}": {text}')
        return "{\n" + ",\n".join(lines) + "\n}\n"


def results_file(source: str | Path) -> Path:
    """An output folder stands for the results in it."""
    return Path(source, "results.json") if Path(source).is_dir() else Path(source)


def read_results(source: str | Path) -> Results:
    """What a run stored, from its results.json or the folder that holds it."""
    path = results_file(source)
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over {LARGEST_FILE // 10**6} MB, the limit for a results file.")
        keys = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid JSON: {error}. Give a results.json that robustrec wrote."
        ) from None
    if not isinstance(keys, dict) or not isinstance(keys.get("format"), int):
        raise InputError(f"{path} has no format version. Give a results.json that robustrec wrote.")
    if keys["format"] > FORMAT:
        raise InputError(
            f"{path} has format {keys['format']}, and this release reads {FORMAT}. Upgrade robustrec."
        )
    return validate(Results, keys, str(path))
