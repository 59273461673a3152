"""The record of a run. Reports and gates read nothing else, and reading it runs nothing."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args

import pandas as pd
from pydantic import AfterValidator, Field, JsonValue, model_validator

from robustrec.core.settings import Settings
from robustrec.data.dataset import DataSummary
from robustrec.data.feedback import Goal
from robustrec.metrics.registry import METRICS, Metric, metric_named, split_name
from robustrec.results.columns import Place
from robustrec.results.migrations import upgraded

FORMAT = 2
REPLAY_FOLDER = "attacks"  # in an output folder

Role = Literal["attack", "recommender", "detector"]


def _registered(name: str) -> str:
    if split_name(name)[0] not in METRICS:
        raise ValueError(f"this release has no metric {name!r}")
    return name


class Row(Place):
    metric: Annotated[str, AfterValidator(_registered)]
    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0

    @property
    def definition(self) -> Metric:
        return metric_named(self.metric)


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
    metric: str | None = None  # the one that it judges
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

    format: Literal[2] = 2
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

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, keys: Any) -> Any:
        return upgraded(keys)

    @property
    def searches(self) -> set[str]:
        """The names under which `auto` ran. Only it has an effort."""
        attacks = (part for part in self.parts if part.role == "attack" and not part.own)
        return {part.name for part in attacks if "effort" in part.settings}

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
        types = {name: get_args(field.annotation) for name, field in Row.model_fields.items()}
        numbers = {float: "float64", int: "Int64"}
        return frame.astype(
            {name: numbers[each[0]] for name, each in types.items() if each and each[0] in numbers}
        )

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
