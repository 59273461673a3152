"""What the results say of each exposure cap."""

from collections.abc import Mapping, Sequence
from math import inf

from robustrec.defences.cap.choosing import describe_choices
from robustrec.defences.cap.limits import Shortfall
from robustrec.experiment.config.grid import RecommenderRun
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.failures import noting
from robustrec.experiment.run.models import Models
from robustrec.recommenders.base import Query
from robustrec.results.schema import Cap, Failure, Measured


def describe_caps(plan: Plan, shortfalls: Mapping[int, Sequence[Shortfall]]) -> Measured:
    """`shortfalls` are by recommender, one for each clean trial. The worst trial counts."""
    choices = {_label(each, plan): each.choice for each in plan.recommenders if each.choice}
    caps, notes = [], list(describe_choices(choices))
    for place, recommender_run in enumerate(plan.recommenders):
        if (cap := recommender_run.cap) is None:
            continue
        short = [each for each in shortfalls.get(place, ()) if each.lists]
        filling = max((each.filling_cap for each in short), key=lambda cap: cap or inf, default=None)
        worst = Shortfall(max((each.lists for each in short), default=0), filling)
        if short:
            notes.append(f"{_label(recommender_run, plan)}: {worst.sentence(cap)}")
        twins = (
            each
            for each in plan.recommenders
            if not each.cap and each.recommender == recommender_run.recommender
        )
        caps.append(
            Cap(
                **recommender_run.columns,
                stage="clean",
                cap=cap.cap,
                allowance=cap.allowance,
                chosen=bool(recommender_run.automatic),
                affordable=recommender_run.choice.affordable
                if recommender_run.choice
                else not recommender_run.automatic,
                uncapped=next((each.part.name for each in twins), None),
                short_lists=worst.lists,
                filling_cap=worst.filling_cap,
            )
        )
    return Measured(caps=caps, notes=notes, failures=plan.failures)


def _label(recommender_run: RecommenderRun, plan: Plan) -> str:
    return recommender_run.key.among(each.key for each in plan.recommenders).label


def measure_caps(plan: Plan, threads: int) -> Measured:
    """For a run without clean trials: from one fit on all the ratings."""
    models, query = Models(plan, plan.ratings, threads), Query.lists(plan.scored, plan.scenario.tops[-1])
    found: dict[int, Shortfall] = {}
    failures: list[Failure] = []
    for group in plan.model_groups:
        if capped := [place for place in group if plan.recommenders[place].cap]:
            with noting(failures, [plan.recommenders[place].columns for place in capped], stage="clean"):
                found |= models.fit(capped, plan.ratings).answer_with_shortfalls(query)[1]
    described = describe_caps(plan, {place: [each] for place, each in found.items()})
    return described.model_copy(update={"failures": [*described.failures, *failures]})
