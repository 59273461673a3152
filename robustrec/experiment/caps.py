"""What the results say of each exposure cap."""

from collections.abc import Mapping, Sequence
from math import inf

from robustrec.defences.cap import Shortfall
from robustrec.defences.choosing import describe_choices
from robustrec.experiment.failures import noting
from robustrec.experiment.grid import Contender
from robustrec.experiment.models import Models
from robustrec.experiment.plan import Plan
from robustrec.experiment.results import KNN_COLUMNS, Cap, Failure, Measured
from robustrec.recommenders.base import Query


def describe_caps(plan: Plan, shortfalls: Mapping[int, Sequence[Shortfall]]) -> Measured:
    """`shortfalls` are by contender, one for each clean trial. The worst trial counts."""
    choices = {_label(each, plan): each.choice for each in plan.contenders if each.choice}
    caps, notes = [], list(describe_choices(choices))
    for place, contender in enumerate(plan.contenders):
        if (cap := contender.cap) is None:
            continue
        short = [each for each in shortfalls.get(place, ()) if each.lists]
        filling = max((each.filling_cap for each in short), key=lambda cap: cap or inf, default=None)
        worst = Shortfall(max((each.lists for each in short), default=0), filling)
        if short:
            notes.append(f"{_label(contender, plan)}: {worst.sentence(cap)}")
        twins = (
            each for each in plan.contenders if not each.cap and each.recommender == contender.recommender
        )
        caps.append(
            Cap(
                **contender.columns,
                stage="clean",
                cap=cap.cap,
                allowance=cap.allowance,
                chosen=bool(contender.automatic),
                affordable=contender.choice.affordable if contender.choice else not contender.automatic,
                uncapped=next((each.part.name for each in twins), None),
                short_lists=worst.lists,
                filling_cap=worst.filling_cap,
            )
        )
    return Measured(caps=caps, notes=notes, failures=plan.failures)


def _label(contender: Contender, plan: Plan) -> str:
    """Its name, with its kNN settings where a grid has others of that name."""
    name = contender.part.name
    if sum(each.part.name == name for each in plan.contenders) == 1:
        return name
    settings = (
        f"{key} = {contender.columns[key]}" for key in KNN_COLUMNS if contender.columns[key] is not None
    )
    return f"{name} ({', '.join(settings)})"


def measure_caps(plan: Plan, threads: int) -> Measured:
    """For a run without clean trials: from one fit on all the ratings."""
    models, query = Models(plan, plan.ratings, threads), Query.lists(plan.scored, plan.scenario.tops[-1])
    found: dict[int, Shortfall] = {}
    failures: list[Failure] = []
    for team in plan.teams:
        if capped := [place for place in team if plan.contenders[place].cap]:
            with noting(failures, [plan.contenders[place].columns for place in capped], stage="clean"):
                found |= models.fit(capped, plan.ratings).answer_with_shortfalls(query)[1]
    described = describe_caps(plan, {place: [each] for place, each in found.items()})
    return described.model_copy(update={"failures": [*described.failures, *failures]})
