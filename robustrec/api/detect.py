"""`detect`."""

from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from robustrec.api.command import command, command_line
from robustrec.api.files import Output
from robustrec.api.inputs import (
    given,
    read_data,
    read_options,
    spelt,
)
from robustrec.api.requests import DetectRequest
from robustrec.core.requirements import check_requirements
from robustrec.core.sharing import shareable
from robustrec.data.arrays import ratio
from robustrec.data.dataset import Copy
from robustrec.data.loading import read_labels
from robustrec.data.ratings import Ratings
from robustrec.defences.sanitising import ACTIONS
from robustrec.detectors.base import Findings
from robustrec.detectors.detector import load_detector
from robustrec.experiment.execution.workers import Workers
from robustrec.reporting.progress import Display
from robustrec.reporting.render.pages import to_html
from robustrec.reporting.render.sheets import to_csv
from robustrec.reporting.reports.scan import Scan, describe_scan

_FILES = ("accounts.csv", "items.csv", "report.html")
_ITEM_COLUMNS = ["item", "goal", "score", "accounts"]


@command(DetectRequest)
def detect(request: DetectRequest) -> Scan:
    """Files are written only if `out` is given.

    Returns
    -------
    Scan
        See `accounts`, `items` and `passed`. Too many flagged accounts raise nothing.
    """
    labels, out, display = request.labels, request.out, Display(request.progress)
    options = given(false_alarms=request.false_alarms, action=request.action, device=request.device)
    loaded = load_detector(cast(str, request.detector), options)
    action = ACTIONS[loaded.declared.action]
    with display.waiting("Reading the data"):
        dataset = read_data(request.data, read_options(request))
        ratings = dataset.ratings
        known, notes = (None, []) if labels is None else read_labels(labels, ratings)
    check_requirements(f"The detector {shareable(request.detector)!r}", loaded.requires, ratings.provides)
    # The copy of an earlier scan must not stay beside these files under another suffix.
    copies = [] if out is None else [path.name for path in Path(out).glob("sanitised.*")]
    output = (
        None if out is None else Output.checked(out, "detect", [*_FILES, *copies], [labels, *dataset.paths])
    )

    with display.computing("Scanning"):
        found = loaded.run(ratings, request.seed, known, Workers(request.jobs).cores)
    scan = Scan(
        accounts=_accounts(ratings, found),
        items=_items(ratings, found),
        detector=shareable(request.detector),
        data=dataset.summary,
        rerun=command_line("detect", request, data=spelt(request.data, dataset)),
        max_flagged=request.max_flagged,
        false_alarms=loaded.false_alarm_limit(labelled=labels is not None),
        catches=loaded.declared.catches,
        misses=loaded.declared.misses,
        notes=(*notes, *action.caveats(found)),
        action=loaded.declared.action,
    )
    if output:
        with display.waiting("Writing the files"):
            _write(scan, dataset.copy_without(found.flagged, action.items(ratings, found)), output)
    return scan


def _accounts(ratings: Ratings, found: Findings) -> pd.DataFrame:
    by_id = ratings.user_ids.natural_order()
    order = by_id[np.lexsort((-found.scores[by_id], ~found.flagged[by_id]))]
    return pd.DataFrame(
        {
            "user": ratings.user_ids.names[order],
            "score": found.scores[order],
            "flagged": found.flagged[order].astype(int),
            "reasons": [found.reasons.get(account, "") for account in order.tolist()],
        }
    )


def _items(ratings: Ratings, found: Findings) -> pd.DataFrame:
    kept = ratings.without(found.flagged)
    without = ratio(np.bincount(kept.items, kept.values, kept.n_items), kept.item_counts)
    rows = [
        (
            *(ratings.item_ids.names[each.item], each.goal, each.score, each.accounts),
            *(ratings.title(each.item), ratings.item_counts[each.item]),
            *(ratings.item_means[each.item], without[each.item]),
        )
        for each in sorted(found.items, key=lambda each: -each.score)
    ]
    table = pd.DataFrame(rows, columns=[*_ITEM_COLUMNS, "title", "ratings", "mean_with", "mean_without"])
    if "ratings" in ratings.provides:
        return table
    return table.drop(columns=["mean_with", "mean_without"]).rename(columns={"ratings": "users"})


def _write(scan: Scan, sanitised: Copy, output: Output) -> None:
    suffix, write_copy = sanitised
    tables = (scan.accounts, scan.items[_ITEM_COLUMNS])
    texts = [to_csv(list(table.columns), table.itertuples(index=False)) for table in tables]
    files = dict(zip(_FILES, [*texts, to_html(describe_scan(scan))], strict=True))
    copy = f"sanitised{suffix}"
    replace(output, names=(*output.names, copy)).write({**files, copy: write_copy})
