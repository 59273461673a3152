"""`recommend`."""

from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from robustrec.api.command import command
from robustrec.api.files import Output
from robustrec.api.inputs import (
    given,
    knn_options,
    read_data,
    read_options,
    recommender_entries,
    usual_model,
)
from robustrec.api.requests import RecommendRequest
from robustrec.core.errors import InputError
from robustrec.core.requirements import check_requirements
from robustrec.core.settings import validate
from robustrec.data.loading import read_candidates
from robustrec.data.splits import sample_users
from robustrec.defences.cap.allocation import Recipients
from robustrec.defences.cap.choosing import describe_choices
from robustrec.defences.cap.limits import ExposureCap
from robustrec.defences.cap.rankings import Rankings
from robustrec.defences.cap.ready_lists import cap_table
from robustrec.experiment.config.grid import RecommenderRun, expand_recommenders, with_chosen_caps
from robustrec.experiment.config.scenario import RecommenderEntry
from robustrec.experiment.execution.workers import Workers
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.listing import Lister, check_places
from robustrec.reporting.progress import Display

_VALIDATED_USERS = 10_000  # as many as a scenario scores by default
_USUAL_TOP = 10  # for which a cap is chosen where lists have no set length


@command(RecommendRequest)
def recommend(request: RecommendRequest) -> pd.DataFrame:
    """With `candidates`, `top=0` also gives the pairs that the model would not recommend. They come last, and
    have no score.

    Returns
    -------
    DataFrame
        `user`, `rank`, `item`, `score` and `prediction`. Under a cap, `attrs["notes"]` says what it did.
    """
    top, candidates, seed = request.top, request.candidates, request.seed
    display = Display(request.progress)
    with display.waiting("Reading the data"):
        dataset = read_data(request.data, read_options(request))
        ratings = dataset.ratings
        pairs = None if candidates is None else read_candidates(candidates, ratings)
    entries = recommender_entries(usual_model(request.model, ratings), knn_options(request))
    recommender_run, *others = expand_recommenders(
        [validate(RecommenderEntry, each | given(cap=request.cap), "model") for each in entries], Path()
    )
    if others:
        raise InputError("`recommend` runs one model. To compare several, use `evaluate`.")
    recommender = recommender_run.recommender
    check_requirements(
        f"The recommender {recommender_run.part.name!r}", recommender.requires, ratings.provides
    )
    recommender.check_size(ratings)
    path = None if request.out is None else Path(request.out)
    output = path and Output.checked(path.parent, "recommend", [path.name], [candidates, *dataset.paths])

    with display.computing("Ranking"):
        context = Context.for_data(ratings, seed, Workers(request.jobs).cores)
        lister = Lister(recommender, recommender.fit(ratings, context), ratings, seed)
        table = (
            _ranked(lister, pairs, top)
            if recommender_run.cap is None
            else _capped(recommender_run, lister, pairs, top, context)
        )
    if output:
        output.write({output.names[0]: lambda file: table.to_csv(file, index=False)})
    return table


def _ranked(lister: Lister, pairs: pd.DataFrame | None, top: int) -> pd.DataFrame:
    return lister.catalogue(top) if pairs is None else lister.candidates(pairs, top)


def _capped(
    recommender_run: RecommenderRun, lister: Lister, pairs: pd.DataFrame | None, top: int, context: Context
) -> pd.DataFrame:
    ratings, ranker, top = lister.ratings, recommender_run.recommender, min(top, lister.ratings.n_items)
    check_places(ratings.n_users, top, top)
    if recommender_run.automatic:
        sample = Query.lists(sample_users(ratings, context.seed, _VALIDATED_USERS), top or _USUAL_TOP)
        (recommender_run,) = with_chosen_caps([recommender_run], ratings, sample, context)
    cap = cast(ExposureCap, recommender_run.cap)
    if top and pairs is None:
        query = Query.lists(np.arange(ratings.n_users), top)
        recipients = Recipients.among(ratings, query.users, ratings.n_users, context.seed)
        rankings = Rankings(lister.model, [ranker], query, recipients, once=recommender_run.part.own)
        table, shortfall = lister.table(rankings.answer(ranker, cap)), rankings.shortfall(ranker, cap)
    else:
        table, shortfall = cap_table(_ranked(lister, pairs, 0), ratings, cap, top, context.seed)
        if top or pairs is None:
            table = table[table["score"].notna()].reset_index(drop=True)
    notes = list(
        describe_choices(
            {recommender_run.part.name: recommender_run.choice} if recommender_run.choice else {}
        )
    )
    table.attrs["notes"] = [*notes, shortfall.sentence(cap)] if shortfall.lists else notes
    return table
