"""Each command's options. Its Python signature, its command line and its docstring are made from these."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Union

from robustrec.api.options import REQUIRED, Option

if TYPE_CHECKING:  # slow to import; `api.command` resolves them
    from pandas import DataFrame
    from scipy.sparse import sparray, spmatrix

    from robustrec.data.dataset import Dataset
    from robustrec.results.schema import Results

Table = Union[str, Path, "DataFrame"]
Data = Union[Table, Sequence[str | Path], "sparray", "spmatrix", "Dataset"]
Stored = Union[str, Path, "Results"]
Part = str | Path | Mapping[str, Any] | type | object  # a name, a file, an entry, a class or an object

_READING, _KNN, _RUNNING = "Reading the data", "User-kNN", "Running"
_NAMED = "a name from `robustrec list`, FILE.toml or module:Class"
_USUAL = "Default: weighted, or covisit on events."
_OBJECT = "a class or an object"
_ENTRY = f"{_OBJECT}, or a dict like a `[[recommender]]` entry"
_DATA = Option(
    "Ratings or events: a file, several files, a folder, a database URL, - for standard input, demo, "
    "demo-events, or a MovieLens name such as ml-100k.",
    "DATA",
    python="a DataFrame or a SciPy sparse matrix",
    positional=True,
    repeatable=True,
)
_OUT = Option("The folder to write to.", "DIR", changes_results=False)
_RESULTS = Option("What a run wrote, or its folder.", "results.json", python="a `Results`", positional=True)
_SEED = Option("The same seed gives the same result.", group=_RUNNING, minimum=0)

DataArgument = Annotated[Data, _DATA]
Out = Annotated[str | Path | None, _OUT]
RequiredOut = Annotated[str | Path | None, replace(_OUT, command_line_default=REQUIRED)]
_BESIDE = replace(_OUT, help="The folder to write to. The command line uses that of the results by default.")
Baseline = Annotated[
    Stored | None,
    Option(
        "Fail if a figure is worse than in these results.",
        "results.json",
        python="a `Results`",
        changes_results=False,
    ),
]
Models = Annotated[
    Part | Sequence[Part] | None,
    Option(f"A recommender: {_NAMED}. There may be several.", "M", python=_ENTRY, repeatable=True),
]
Goal = Annotated[str, Option("Promote the targets, or bury them.", "push|nuke")]
Target = Annotated[
    str | int | Sequence[str | int] | None,
    Option("An item to go for. There may be several.", "ID", repeatable=True),
]
Effort = Annotated[int | None, Option("For auto: the most fits at one size behind one defence (default 50).")]
Top = Annotated[int, Option("The length of a list.", minimum=1)]
Split = Annotated[
    str | None, Option("How data is held out: k-fold, leave-one-out, leave-last or time.", "NAME")
]
Test = Annotated[str | Path | None, Option("Hold out this file, which is read as DATA is.", "FILE")]
Folds = Annotated[int | None, Option("The number of folds (default 5).")]
Cap = Annotated[
    float | str | None,
    Option("Show an item to at most 3 users, and N more for each supporter.", "N|auto|tight", "Defence"),
]
Seed = Annotated[int, _SEED]
Jobs = Annotated[
    int | None, Option("The cores to use (default: all).", group=_RUNNING, minimum=1, changes_results=False)
]
Scheduler = Annotated[
    str | None, Option("Run on this Dask cluster.", "ADDRESS", _RUNNING, changes_results=False)
]
Progress = Annotated[
    bool,
    Option(
        "Show progress on standard error.",
        group=_RUNNING,
        on_command_line=False,
        command_line_default=True,
        changes_results=False,
    ),
]


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    columns: Annotated[
        str | Sequence[str | int] | Mapping[str, str | int] | None,
        Option(
            "The column of each role: user, item, rating, time, event, count. Or wide, or lists.",
            "user=A,item=B",
            _READING,
        ),
    ] = None
    scale: Annotated[str | Sequence[float] | None, Option("The rating scale.", "LOW:HIGH", _READING)] = None
    missing: Annotated[
        str | float | None, Option("The rating that means 'not rated'.", "VALUE", _READING)
    ] = None
    items: Annotated[str | Path | None, Option("Item titles and genres.", "FILE", _READING)] = None
    where: Annotated[
        str | Sequence[str] | Mapping[str, Any] | None,
        Option("Keep only these rows; != leaves them out.", "COLUMN=VALUE", _READING, repeatable=True),
    ] = None
    values: Annotated[
        str | Mapping[str, float] | None,
        Option("The rating that each word means.", "good=5,poor=1", _READING),
    ] = None
    events: Annotated[
        str | Mapping[str, float] | None,
        Option("The kinds of event to use, and their weights.", "view=1,purchase=5", _READING),
    ] = None
    shared_ids: Annotated[
        str | None,
        Option("The rows of an id that may stand for many, as a guest id does.", "drop|keep", _READING),
    ] = None
    dates: Annotated[str | None, Option("How to read 01/02/2024.", "day-first|month-first", _READING)] = None
    table: Annotated[str | None, Option("The sheet, JSON array or database table.", "NAME", _READING)] = None
    query: Annotated[str | None, Option("The SELECT to run on a database.", "SQL", _READING)] = None


@dataclass(frozen=True, kw_only=True)
class KnnOptions:
    similarity: Annotated[
        str | Sequence[str] | None,
        Option(
            "pearson (default), cosine, pearson-classic or centred-cosine.", "NAME", _KNN, repeatable=True
        ),
    ] = None
    neighbours: Annotated[
        int | Sequence[int] | None,
        Option("Use the K most similar users (default 200).", "K", _KNN, repeatable=True),
    ] = None
    threshold: Annotated[
        float | Sequence[float] | None,
        Option("Use every user more similar than T.", "T", _KNN, repeatable=True),
    ] = None


@dataclass(frozen=True)
class ScenarioRequest(ReadingOptions):
    """The main job: attack, detect, score and report."""

    scenario: Annotated[
        str | Path | Mapping[str, Any],
        Option(
            "A name from `robustrec list`, or a file.", "[NAME|FILE.toml]", python="a dict", positional=True
        ),
    ] = "standard"
    _: KW_ONLY
    data: Annotated[
        Data | None, replace(_DATA, help=f"{_DATA.help} It replaces the scenario's.", positional=False)
    ] = None
    out: Annotated[str | Path | None, replace(_OUT, command_line_default="robustrec-out")] = None
    baseline: Baseline = None
    split: Split = None
    test: Test = None
    model: Models = None
    cap: Cap = None
    seed: Annotated[int | None, _SEED] = None
    jobs: Jobs = None
    scheduler: Scheduler = None
    progress: Progress = False


@dataclass(frozen=True)
class EvaluateRequest(ReadingOptions, KnnOptions):
    """Score recommenders on clean data."""

    data: DataArgument
    model: Models = None
    _: KW_ONLY
    out: Out = None
    top: Annotated[
        int | Sequence[int] | None, Option("The length of a list (default 3, 5 and 10).", repeatable=True)
    ] = None
    split: Split = None
    test: Test = None
    folds: Folds = None
    trials: Annotated[int | None, Option("The folds to run, or the leave-one-out runs.")] = None
    sample: Annotated[int | str | None, Option("The most users to score (default 10000).", "N|N%")] = None
    cap: Cap = None
    seed: Annotated[int | None, _SEED] = None
    jobs: Jobs = None
    progress: Progress = False


@dataclass(frozen=True)
class AttackRequest(ReadingOptions):
    """Add fake accounts to a dataset."""

    data: DataArgument
    kind: Annotated[Part, Option(f"The attack: {_NAMED}.", "K", python=_OBJECT)]
    _: KW_ONLY
    out: RequiredOut = None
    goal: Goal = "push"
    size: Annotated[
        int | str | None,
        Option(
            "The fake accounts: a count, or a share of the users. Default: 5%, or all for replay.", "N|N%"
        ),
    ] = None
    target: Target = None
    targets: Annotated[int | str, Option("How many targets to choose, if none is named.", "N|N%")] = 1
    fillers: Annotated[
        int | str | None, Option("The other items that a fake rates. Default: to the median length.", "N|N%")
    ] = None
    timing: Annotated[str | None, Option("Keep timestamps, and date the fakes so.", "spread|burst")] = None
    profiles: Annotated[str | Path | None, Option("For replay: the fakes, as user,item,rating.", "FILE")] = (
        None
    )
    model: Annotated[
        Part | None, Option(f"For auto: the recommender to attack. {_USUAL}", "M", python=_ENTRY)
    ] = None
    detector: Annotated[Part | None, Option("For auto: a detector to get past.", "NAME")] = None
    effort: Effort = None
    options: Annotated[
        Mapping[str, Any] | None, Option("Keys that override the attack's file.", on_command_line=False)
    ] = None
    cap: Cap = None
    seed: Seed = 0


@dataclass(frozen=True)
class BudgetRequest(ReadingOptions, KnnOptions):
    """Find the fewest fake accounts that reach an exposure."""

    data: DataArgument
    _: KW_ONLY
    out: RequiredOut = None
    target: Target = None
    model: Models = None
    kind: Annotated[
        Part | Sequence[Part] | None,
        Option("An attack (default: auto, which searches).", "K", repeatable=True),
    ] = None
    detector: Annotated[
        Part | Sequence[Part] | None, Option("Also measure behind this detector.", "NAME", repeatable=True)
    ] = None
    goal: Goal = "push"
    exposure: Annotated[
        float | None, Option("The share to reach (default 0.1); for a nuke, to lose (default 0.5).", "SHARE")
    ] = None
    top: Top = 10
    max_accounts: Annotated[int | str, Option("Where the search gives up.", "N|N%")] = "25%"
    min_accounts: Annotated[
        int | None, Option("Fail if fewer accounts are enough, behind the detector if there is one.")
    ] = None
    effort: Effort = None
    cap: Cap = None
    seed: Seed = 0
    jobs: Jobs = None
    scheduler: Scheduler = None
    progress: Progress = False


@dataclass(frozen=True)
class DetectRequest(ReadingOptions):
    """Look for fake accounts, and write a copy of the data without them."""

    data: DataArgument
    detector: Annotated[Part, Option(f"The detector: {_NAMED}.", "NAME", python=_OBJECT)] = "ensemble"
    _: KW_ONLY
    out: RequiredOut = None
    labels: Annotated[
        Table | None,
        Option(
            "Learn from accounts that are already known: columns user,fake.", "FILE", python="a DataFrame"
        ),
    ] = None
    max_flagged: Annotated[int | None, Option("Fail if more accounts than this are flagged.", minimum=0)] = (
        None
    )
    false_alarms: Annotated[
        float | str | None, Option("The share of genuine accounts that may be flagged, as 0.2%.", "SHARE")
    ] = None
    action: Annotated[
        str | None,
        Option(
            "Leave flagged accounts out of the copy (default), or only their ratings of attacked items.",
            "remove|quarantine",
        ),
    ] = None
    device: Annotated[str | None, Option("Where a neural detector runs.", "cpu|cuda")] = None
    seed: Seed = 0
    jobs: Jobs = None
    progress: Progress = False


@dataclass(frozen=True)
class RecommendRequest(ReadingOptions, KnnOptions):
    """Write each user's top items."""

    data: DataArgument
    model: Annotated[Part | None, Option(f"The recommender: {_NAMED}. {_USUAL}", "M", python=_ENTRY)] = None
    _: KW_ONLY
    out: Annotated[
        str | Path | None, Option("The file to write.", "FILE.csv", command_line_default=REQUIRED)
    ] = None
    top: Annotated[int, Option("The length of each list; 0 gives all.", minimum=0)] = 10
    candidates: Annotated[
        Table | None, Option("Rank only these user,item pairs.", "FILE", python="a DataFrame")
    ] = None
    cap: Cap = None
    seed: Seed = 0
    jobs: Jobs = None
    progress: Progress = False


@dataclass(frozen=True)
class ProtectRequest(ReadingOptions):
    """Cap the lists that your own system has made."""

    data: DataArgument
    lists: Annotated[
        Table,
        Option("Your system's candidates: user,item and a rank or a score.", "FILE", python="a DataFrame"),
    ]
    _: KW_ONLY
    out: RequiredOut = None
    cap: Annotated[
        float | str, Option("The users who may be shown an item, for each supporter.", "N|tight")
    ] = 2
    allowance: Annotated[int, Option("The users who may be shown any item.")] = 3
    top: Top = 10
    seed: Seed = 0
    progress: Progress = False


@dataclass(frozen=True)
class TuneRequest(ReadingOptions, KnnOptions):
    """Search for a recommender's best setting."""

    data: DataArgument
    model: Annotated[str | None, Option(f"The built-in recommender to tune. {_USUAL}", "M")] = None
    _: KW_ONLY
    out: Out = None
    metric: Annotated[
        str | None,
        Option("Default: precision for weighted, rmse for imputation-ds, and else list-ndcg.", "NAME"),
    ] = None
    top: Top = 3
    folds: Folds = None
    seed: Seed = 0
    jobs: Jobs = None
    progress: Progress = False


@dataclass(frozen=True)
class ReportRequest:
    """Render stored results as HTML and PDF."""

    results: Annotated[Stored, _RESULTS]
    out: Annotated[str | Path, replace(_BESIDE, command_line_default=None)]


@dataclass(frozen=True)
class GateRequest:
    """Judge stored results by their gates and a baseline."""

    results: Annotated[Stored, _RESULTS]
    _: KW_ONLY
    baseline: Baseline = None
    tolerance: Annotated[
        float | str | None, Option("How much worse than the baseline is allowed (default 0.02).", "SHARE")
    ] = None
    gates: Annotated[
        str | Path | Mapping[str, Any] | Sequence[Mapping[str, Any]] | None,
        Option(
            "Also apply the gates of this scenario.", "NAME|FILE.toml", python="dicts like `[[gate]]` tables"
        ),
    ] = None
    out: Annotated[str | Path | None, _BESIDE] = None


@dataclass(frozen=True)
class InspectRequest(ReadingOptions):
    """Show how a file is read."""

    data: DataArgument


@dataclass(frozen=True)
class LoadRequest(ReadingOptions):
    """Read data once, for several commands."""

    data: DataArgument
