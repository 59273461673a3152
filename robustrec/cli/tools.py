"""Commands that do one step on a whole dataset, and `list`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

import robustrec
from robustrec.cli import options as o
from robustrec.core.declarations import summaries
from robustrec.core.registry import RECOMMENDERS
from robustrec.reporting.text import printable


@o.sharing(o.CAP, *o.READING, o.ITEMS, o.SEED)
def attack(
    data: o.Data,
    kind: Annotated[
        str, Option(metavar="K", help="A name from `robustrec list`, FILE.toml or module:Class.")
    ],
    out: o.Out,
    goal: o.Goal = "push",
    size: Annotated[
        str | None,
        Option(metavar="N|N%", help="Fake accounts: a count, or a share of the users. Default: 5%."),
    ] = None,
    target: o.Target = None,
    targets: Annotated[str, Option(metavar="N|N%", help="Without --target, how many to choose.")] = "1",
    fillers: Annotated[str | None, Option(metavar="N|N%", help="Default: up to the median length.")] = None,
    timing: Annotated[
        str | None, Option(metavar="spread|burst", help="Keep timestamps, and date the fakes so.")
    ] = None,
    profiles: Annotated[
        Path | None, Option(metavar="FILE", help="For --kind replay: the fakes, as user,item,rating.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="M", help="For --kind auto: the recommender to attack (default weighted).")
    ] = None,
    detector: Annotated[
        str | None, Option(metavar="NAME", help="For --kind auto: a detector to get past.")
    ] = None,
    effort: o.Effort = None,
    **shared: Any,
) -> None:
    """Add fake accounts to a dataset."""
    poisoned = robustrec.attack(
        data,
        kind,
        goal=goal,
        size=size,
        target=target,
        targets=targets,
        fillers=fillers,
        timing=timing,
        profiles=profiles,
        model=model,
        detector=detector,
        effort=effort,
        out=out,
        **shared,
    )
    chosen = poisoned.targets["item"].tolist()
    aimed = f"{len(chosen)} items" if len(chosen) > 5 else ", ".join(map(repr, chosen))
    print(printable(f"Added {poisoned.labels['fake'].sum():,} fake accounts to {goal} {aimed}."))
    print(printable(f"Wrote ratings.csv, labels.csv and targets.csv to {out}"))


@o.sharing(*o.READING, o.ITEMS, o.SEED, o.JOBS)
def detect(
    data: o.Data,
    out: o.Out,
    detector: Annotated[
        str, Option(metavar="NAME", help="A name from `robustrec list`, FILE.toml or module:Class.")
    ] = "ensemble",
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Learn from accounts already known: columns user,fake.")
    ] = None,
    max_flagged: Annotated[
        int | None, Option(metavar="N", help="Exit with 1 if more accounts than this are flagged.")
    ] = None,
    false_alarms: Annotated[
        str | None,
        Option(metavar="SHARE", help="The share of genuine accounts that may be flagged, as 0.2%."),
    ] = None,
    action: Annotated[
        str | None,
        Option(
            metavar="remove|quarantine",
            help="Leave flagged accounts out of the copy (default), or only their ratings of attacked items.",
        ),
    ] = None,
    device: Annotated[str | None, Option(metavar="cpu|cuda", help="Where a neural detector runs.")] = None,
    **shared: Any,
) -> None:
    """Look for fake accounts, and write a copy of the data without them."""
    from robustrec.reporting.render.terminal import show
    from robustrec.reporting.reports.scan import summarise_scan

    scan = robustrec.detect(
        data,
        detector,
        labels=labels,
        max_flagged=max_flagged,
        false_alarms=false_alarms,
        action=action,
        device=device,
        out=out,
        progress=True,
        **shared,
    )
    show(summarise_scan(scan), out)
    raise Exit(0 if scan.passed else 1)


@o.sharing(o.CAP, *o.KNN, *o.READING, o.SEED, o.JOBS)
def recommend(
    data: o.Data,
    out: Annotated[Path, Option(metavar="FILE.csv", help="The file to write.")],
    model: Annotated[str, Option(metavar="M", help="A name, FILE.toml or module:Class.")] = "weighted",
    top: Annotated[int, Option(metavar="N", help="The length of each list; 0 gives all.")] = 10,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="Rank only these user,item pairs.")
    ] = None,
    **shared: Any,
) -> None:
    """Write each user's top items."""
    table = robustrec.recommend(data, model, top=top, candidates=candidates, out=out, progress=True, **shared)
    for note in table.attrs.get("notes", ()):
        print(printable(note))
    print(printable(f"Wrote {len(table):,} rows for {table['user'].nunique():,} users to {out}"))


@o.sharing(*o.READING, o.SEED)
def protect(
    data: o.Data,
    lists: Annotated[
        Path, Option(metavar="FILE", help="Your system's candidates: user,item and a rank or a score.")
    ],
    out: o.Out,
    cap: Annotated[
        str, Option(metavar="N|tight", help="Users who may be shown an item, for each supporter.")
    ] = "2",
    allowance: Annotated[int, Option(metavar="N", help="Users who may be shown any item.")] = 3,
    top: Annotated[int, Option(metavar="N", help="The length of each list.")] = 10,
    **shared: Any,
) -> None:
    """Cap the lists that your own system has made."""
    done = robustrec.protect(
        data, lists, cap=cap, allowance=allowance, top=top, out=out, progress=True, **shared
    )
    rule = f"An item is shown to at most {done.allowance:,} users, and {done.cap:g} more for each supporter."
    print(*map(printable, [*done.notes, rule, f"Wrote lists.csv and caps.csv to {out}"]), sep="\n")


@o.sharing(*o.READING, o.ITEMS)
def inspect(
    data: o.Data,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    **shared: Any,
) -> None:
    """Show how a file is read."""
    from robustrec.reporting.sections.reading import describe_reading

    summary = robustrec.inspect(data, **shared)
    if as_json:
        print(summary.model_dump_json(indent=2, ensure_ascii=True))
    else:
        print(*map(printable, describe_reading(summary)), sep="\n")


def list_catalogue() -> None:
    """List attacks, detectors, recommenders and scenarios."""
    sections = {
        "Attacks": summaries("attacks"),
        "Detectors": summaries("detectors"),
        "Recommenders": {name: listing.summary for name, listing in RECOMMENDERS.items()},
        "Scenarios": summaries("scenarios"),
    }
    width = max(len(name) for section in sections.values() for name in section)
    for title, section in sections.items():
        print(title, *(f"  {name:{width}}  {summary}" for name, summary in section.items()), sep="\n")
