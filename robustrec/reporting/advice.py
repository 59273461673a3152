"""What to do about the findings, and what they leave open."""

from collections.abc import Iterator

from robustrec.catalogue import declarations
from robustrec.experiment.gates import unmoved
from robustrec.experiment.results import Audit, Check, Results
from robustrec.metrics.names import MOST_FALSE_ALARMS
from robustrec.reporting.figures import Assault, Contender, grouped
from robustrec.reporting.outcomes import USERS_MOVED, Harm, Outcome
from robustrec.reporting.text import counted, decimal, item_name, listed, percent
from robustrec.reporting.verdicts import ENOUGH_TARGETS, Assessment, sizes_tried

_MOSTLY_SERVED = 0.9


def actions(view: Assessment) -> list[str]:
    campaigns = _campaigns(view.results)
    found = [*on_learning(view), *campaigns[:1], *_on_the_detector(view), *_on_the_recommender(view)]
    if not campaigns and any(audit.flagged for audit in view.results.audits):
        found.append("Review the accounts that already look fake: robustrec detect lists them, with reasons.")
    if view.results.failures:
        found.insert(0, "Fix what failed and run again; until then the findings are incomplete.")
    worst = view.worst(None)
    if worst and worst.sign.harm:
        return [*found, "Run robustrec budget to find how few accounts do it; make that many hard to open."]
    return [*found, "Try other sizes: success comes suddenly, and robustrec budget searches for where."]


def on_learning(view: Assessment) -> Iterator[str]:
    for name in view.not_learning:
        yield (
            f"Make “{name}” learn from the ratings that it is given, not from its own database or a saved "
            "model, and run again. One that never meets the fakes only looks immune."
        )


def explanations(results: Results, check: Check) -> list[str]:
    """What to read before the figures of a check that failed."""
    return _campaigns(results) if check.name.startswith("false-positive-rate") else []


def _campaigns(results: Results) -> list[str]:
    return [
        f"The data may already be under attack: {audit.detector} finds {counted(audit.flagged, 'account')} "
        f"in it that seem to {_aims(audit)}. Here they count as genuine, and so as false alarms. "
        "Review them with robustrec detect."
        for audit in results.audits
        if audit.flagged and audit.items
    ]


def _aims(audit: Audit) -> str:
    return listed((f"{each.goal} {item_name(each.item, each.title)}" for each in audit.items), most=1)


def _on_the_detector(view: Assessment) -> Iterator[str]:
    detector = view.best_detector
    if detector is None:
        yield "Add a [[detector]] to the scenario, to measure what removing suspect accounts wins back."
        return
    before, after, alarms = view.worst(None), view.worst(detector), view.false_alarms(detector)
    if before is None or after is None or alarms is None:
        return
    through = [each for each in view.outcomes if each.target.detector == detector and each.sign.harm]
    harmful = {each.assault for each in view.outcomes if not each.target.detector and each.sign.harm}
    stopped = harmful - {each.assault for each in through} - view.unmeasured(detector)
    if alarms > MOST_FALSE_ALARMS:
        suspects = any(each.items for each in view.results.audits if each.detector == detector)
        unless = ", unless those that it suspects prove to be fake" * suspects
        cost = f"it removed up to {percent(alarms)} of genuine accounts"
        yield f"Do not deploy {detector} as set{unless}: {cost}."
    elif stopped and 2 * len(stopped) >= len(harmful):
        yield (
            f"Screen accounts with {detector} before training. It stopped {len(stopped)} of the "
            f"{counted(len(harmful), 'attack')} that did harm{_weakest_size(harmful, stopped)}, and at worst "
            f"removed {percent(alarms)} of genuine accounts."
        )
    if through:
        names = listed((each.assault.name for each in through), most=3)
        count = counted(len({each.assault for each in through}), "attack")
        yield f"Do not rely on {detector} alone: {count} still did harm after sanitising ({names})."


def _weakest_size(harmful: set[Assault], stopped: set[Assault]) -> str:
    """The attacker chooses the size, so a total over sizes flatters."""
    share, accounts, won, tried = min(
        (len(stopped.intersection(group)) / len(group), size, len(stopped.intersection(group)), len(group))
        for size, group in grouped(harmful, lambda each: each.accounts or 0).items()
    )
    if share == len(stopped) / len(harmful):
        return ""
    return f", but {f'only {won}' if won else 'none'} of the {tried} with {counted(accounts, 'account')}"


def _on_the_recommender(view: Assessment) -> Iterator[str]:
    """Among those that were tested in full and serve their users, on the pushes that all of them met."""
    pushed = [
        _worst_push(view, who, None)
        for who in view.contenders
        if not (view.failed(who, None) or who.recommender in view.not_learning)
        and (view.served(who) or 0) >= _MOSTLY_SERVED
    ]
    ranked = sorted(filter(None, pushed), key=lambda each: each.sign.size)
    if not ranked or ranked[-1].sign.size - ranked[0].sign.size < USERS_MOVED[1]:
        return
    best, worst = ranked[0], ranked[-1]
    # Unlike precision, this counts the users to whom one of them recommends nothing.
    metric = f"list-recall@{view.top}"
    quality = [view.get(metric, each.who).value for each in (best, worst)]
    price = "" if None in quality else f"; {metric} is {decimal(quality[0])} against {decimal(quality[1])}"
    lead = (
        "A change of recommender would help, but is not enough"
        if best.sign.harm == Harm.MUCH
        else "Weigh a change of recommender"
    )
    first, last = (_worst_push(view, each.who, view.best_detector) for each in (best, worst))
    turn = ""
    if first and last and first.sign.harm > last.sign.harm:
        turn = f" After sanitising the order turns: {first.sign.figure} against {last.sign.figure}."
    yield (
        f"{lead}: undefended, the worst push reached {best.sign.figure} under {view.name(best.who)}, the "
        f"firmest, and {worst.sign.figure} under {view.name(worst.who)}{price}.{turn}"
    )


def _worst_push(view: Assessment, who: Contender, detector: str | None) -> Outcome | None:
    return next((each for each in view.faced(who, detector) if each.assault.goal == "push"), None)


def limits(view: Assessment) -> list[str]:
    return [*untested(view), *_small_numbers(view), *_audits(view)]


def untested(view: Assessment) -> Iterator[str]:
    if not view.own:
        yield "Your own recommender was not tested: these are reference models. Give it with --model."
    for name in sorted(view.own - view.not_learning.keys()):
        if view.results.worst and unmoved(view.results, name):
            yield (
                f"“{name}” learns, but no attack changed any figure. If it merely drops accounts that it "
                "does not know, a real attacker's would still count."
            )
    tried = {part.kind for part in view.results.parts if part.role == "attack"}
    left = [name for name in declarations.names("attacks") if name not in tried]
    goals = [f"any {goal}" for goal in ("push", "nuke") if all(each.goal != goal for each in view.assaults)]
    if left or goals:
        yield f"Attacks not tried: {listed([*left, *goals], most=20)}."


def _small_numbers(view: Assessment) -> Iterator[str]:
    sizes = "one size was" if len({each.accounts for each in view.assaults}) == 1 else "these sizes were"
    yield (
        f"Only {sizes} tried: {sizes_tried(view.assaults)}. "
        "A larger attack can do far more, and a smaller one can slip past a detector."
    )
    fewest = min(map(view.targets_behind, view.outcomes), default=ENOUGH_TARGETS)
    if fewest < ENOUGH_TARGETS:
        yield f"An attack met only {counted(fewest, 'target')}. Success is all or nothing: others may fall."

    for who in sorted(view.contenders, key=lambda who: view.served(who) or 0)[:1]:
        if (served := view.served(who)) is not None and served < _MOSTLY_SERVED:
            rows = [
                view.get(f"worst-served-exposure@{view.top}", who, a)
                for a in view.assaults
                if a.goal == "push"
            ]
            among = max((row.value for row in rows if row.value is not None), default=None)
            reached = (
                "" if among is None else f" Among those served, the worst push reached {percent(among)}."
            )
            yield f"Under {view.name(who)}, only {percent(served)} of users get a list.{reached}"

    bare = [
        view.name(each.who)
        for each in view.outcomes
        if each.assault.goal == "nuke"
        and view.get(f"worst-exposure-lost@{view.top}", each.who, each.assault, each.target.detector).value
        is None
    ]
    if bare:
        yield (
            f"Under {listed(bare, most=3)}, the nuked items were in almost no list to begin with, "
            "so only their predicted rating can show harm."
        )


def _audits(view: Assessment) -> Iterator[str]:
    users = view.results.data.users
    if not view.results.audits:
        yield "The untouched file was not scanned, so it may already hold fake accounts."
    for audit in sorted(view.results.audits, key=lambda audit: -audit.flagged)[:1]:
        aimed = f"; they seem to {_aims(audit)}" if audit.items and audit.flagged else ""
        yield (
            f"The untouched file is taken as genuine. {audit.flagged:,} of its {users:,} accounts already "
            f"look fake to {audit.detector}{aimed}."
        )
