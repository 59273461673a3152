"""Scans the whole, untouched file, which may already be under attack."""

from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.stages import Stage
from robustrec.experiment.failures import noting
from robustrec.experiment.run.records import Record
from robustrec.results.schema import Audit, Suspect

_MOST_SUSPECTS = 10


def run_audit(plan: Plan, threads: int) -> Record:
    ratings, record = plan.ratings, Record()
    for run in plan.detectors:
        with noting(record.failures, [Stage(attacked=False, detector=run.part.name).columns]):
            found = run.detector.run(ratings, plan.scenario.seed, threads=threads)
            items = tuple(
                Suspect(
                    item=ratings.item_ids.names[each.item],
                    title=ratings.title(each.item),
                    goal=each.goal,
                    accounts=each.accounts,
                )
                for each in found.items[:_MOST_SUSPECTS]
            )
            record.audits.append(Audit(detector=run.part.name, flagged=int(found.flagged.sum()), items=items))
    return record
