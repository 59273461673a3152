"""`recommend`."""

from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from robustrec.api.files import Output
from robustrec.api.inputs import Data, Reading, read_data, recommender_entries
from robustrec.catalogue.errors import InputError
from robustrec.catalogue.settings import validate
from robustrec.data.loading import read_candidates
from robustrec.experiment.grid import expand_recommenders
from robustrec.experiment.scenario import RecommenderEntry
from robustrec.experiment.workers import Workers
from robustrec.recommenders.base import Context
from robustrec.recommenders.listing import Lister
from robustrec.reporting.progress import Display


def recommend(
    data: Data,
    model: Any = "weighted",
    *,
    top: int = 10,
    candidates: str | Path | pd.DataFrame | None = None,
    similarity: str | None = None,
    neighbours: int | None = None,
    threshold: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    out: str | Path | None = None,
    progress: bool = False,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """Each user's best unrated items: `user, rank, item, score, prediction`.

    With `candidates` (`user, item`), only those pairs are ranked. `top=0` gives all; with candidates that
    includes, last and without a score, the pairs that the model would not recommend.
    """
    if top < 0:
        raise InputError(f"top cannot be {top}. Give the length of a list, or 0 for all.")
    entries = recommender_entries(model, similarity=similarity, neighbours=neighbours, threshold=threshold)
    contender, *others = expand_recommenders(
        [validate(RecommenderEntry, each, "model") for each in entries], Path()
    )
    if others:
        raise InputError("`recommend` runs one model. To compare several, use `evaluate`.")
    recommender, display = contender.recommender, Display(progress)
    with display.waiting("Reading the data"):
        dataset = read_data(data, reading)
        ratings = dataset.ratings
        pairs = None if candidates is None else read_candidates(candidates, ratings)
    recommender.check_size(ratings)
    path = None if out is None else Path(out)
    output = path and Output.checked(path.parent, "recommend", [path.name], [candidates, *dataset.paths])

    with display.computing("Ranking"):
        fitted = recommender.fit(ratings, Context.for_data(ratings, seed, Workers(jobs).cores))
        lister = Lister(recommender, fitted, ratings, seed)
        table = lister.catalogue(top) if pairs is None else lister.candidates(pairs, top)
    if output:
        output.write({output.names[0]: lambda file: table.to_csv(file, index=False)})
    return table
