"""What to do about the findings, and what they leave open."""

from collections.abc import Iterator

from robustrec.attacks.attack import fitting_attacks
from robustrec.attacks.engines.auto import ENOUGH_TARGETS
from robustrec.core.requirements import Requirements
from robustrec.gates.rules import unmoved
from robustrec.reporting.assessment.outcomes import MOSTLY_SERVED, Harm
from robustrec.reporting.assessment.recommendation import on_defences, on_the_recommender
from robustrec.reporting.assessment.verdicts import Assessment, noise_grounds, sizes_tried
from robustrec.reporting.text import counted, item_name, listed, percent
from robustrec.results.schema import Audit, Check, Results


def actions(view: Assessment) -> list[str]:
    campaigns = _campaigns(view.results)
    found = [*on_learning(view), *campaigns[:1]]
    if view.results.failures:
        found.insert(0, "Fix what failed and run again; until then the findings are incomplete.")
    if view.by_urgency:
        found += [*on_defences(view, view.by_urgency[0]), *on_the_recommender(view, view.by_urgency[0])]
    if not campaigns and any(audit.flagged for audit in view.results.audits):
        found.append("Review the accounts that already look fake: robustrec detect lists them, with reasons.")
    if not view.searches:
        found.append('Add an [[attack]] with kind = "auto", which searches for cheaper attacks than these.')
    elif not any(each.sets_a_price for each in view.outcomes):
        found.append("Try larger sizes: success comes suddenly, and robustrec budget searches for where.")
    return found


def not_learning_names(view: Assessment) -> list[str]:
    """A twin is left out, as it shares its recommender's fit."""
    return [
        name for name in view.not_learning if any(recommender.name == name for recommender in view.subjects)
    ]


def on_learning(view: Assessment) -> Iterator[str]:
    for name in not_learning_names(view):
        yield (
            f"Make “{name}” learn from the data that it is given, not from its own database or a saved "
            "model, and run again. One that never meets the fakes only looks immune."
        )


def explanations(results: Results, check: Check) -> list[str]:
    """What to read before the figures of a check that failed."""
    return _campaigns(results) if check.metric == "false-positive-rate" else []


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


def limits(view: Assessment) -> list[str]:
    return [*untested(view), *_small_numbers(view), *_repeats(view), *_noise(view), *_audits(view)]


def untested(view: Assessment) -> Iterator[str]:
    if not view.own:
        yield "Your own recommender was not tested: these are reference models. Give it with --model."
    for name in sorted(
        {str(recommender.name) for recommender in view.subjects} & view.own - view.not_learning.keys()
    ):
        if view.results.worst and unmoved(view.results, name):
            yield (
                f"“{name}” learns, but no attack changed any figure. If it merely drops accounts that it "
                "does not know, a real attacker's would still count."
            )
    tried = {part.kind for part in view.results.parts if part.role == "attack"}
    # The search draws on the built-in attacks, so they are not all untried.
    left = [] if view.searches else [name for name in _possible_attacks(view.results) if name not in tried]
    goals = [f"any {goal}" for goal in ("push", "nuke") if all(each.goal != goal for each in view.attacks)]
    if left or goals:
        yield f"Attacks not tried: {listed([*left, *goals], most=20)}."


def _possible_attacks(results: Results) -> list[str]:
    provides: Requirements = frozenset([results.data.feedback, "order", "times"])
    return sorted({"auto", *fitting_attacks("push", provides), *fitting_attacks("nuke", provides)})


def _small_numbers(view: Assessment) -> Iterator[str]:
    sizes = {each.accounts or 0 for each in view.attacks}
    if searched := [each.accounts or 0 for each in view.attacks if each.name in view.searches]:
        yield (
            f"The search stopped at {counted(max(searched), 'account')}, and a larger attack can do far "
            "more. It ran on one split of the data, and may have missed a better attack or a weaker item."
        )
    else:
        yield (
            f"Only {'one size was' if len(sizes) == 1 else 'these sizes were'} tried: "
            f"{sizes_tried(view.attacks)}. A larger attack can do far more, and a smaller one can slip past "
            "a detector."
        )
    deciding = [
        each
        for recommender in view.recommenders
        for by in view.defences
        for each in view.deciding(recommender, by)
    ]
    # Once an attack has succeeded, more targets would change no verdict.
    thinnest = min((e for e in deciding if e.measure.harm < Harm.MUCH), key=view.targets_behind, default=None)
    if thinnest and (fewest := view.targets_behind(thinnest)) < ENOUGH_TARGETS:
        yield (
            f"Against {view.name(thinnest.recommender)}, {thinnest.attack.label} with "
            f"{counted(thinnest.attack.accounts or 0, 'account')} met only {counted(fewest, 'target')}. "
            "Success is all or nothing: others may fall."
        )

    recommender = min(view.recommenders, key=lambda each: view.served(each) or 0, default=None)
    if recommender and (served := view.served(recommender)) is not None and served < MOSTLY_SERVED:
        rows = [
            view.get(f"worst-served-exposure@{view.top}", recommender, a)
            for a in view.attacks
            if a.goal == "push"
        ]
        among = max((row.value for row in rows if row.value is not None), default=None)
        reached = "" if among is None else f" Among those served, the worst target reached {percent(among)}."
        yield f"Under {view.name(recommender)}, only {percent(served)} of users get a list.{reached}"

    bare = [
        view.name(each.recommender)
        for each in deciding
        if each.attack.goal == "nuke" and not each.winner and all(s.kind != "places" for s in each.measures)
    ]
    if bare:
        yield (
            f"Under {listed(bare, most=3)}, the nuked items were in almost no list to begin with, "
            + (
                "so only their predicted rating can show harm."
                if view.has_ratings
                else "so there was nothing to take."
            )
        )


def _repeats(view: Assessment) -> Iterator[str]:
    if view.searches and not view.has_ratings and view.own:
        yield (
            "Fakes repeated an item no more often than the keenest genuine users do. If your recommender "
            "adds up counts without a limit, fewer accounts will bend it. The attack key repeats tests that."
        )


def _noise(view: Assessment) -> Iterator[str]:
    if unclear := max((e for e in view.outcomes if e.within_noise), key=lambda e: e.change, default=None):
        yield (
            f"Training noise can hide an attack. Under {view.name(unclear.recommender)}, "
            f"{noise_grounds(unclear)}, so that is not counted as harm."
        )


def _audits(view: Assessment) -> Iterator[str]:
    users = view.results.data.users
    if not view.results.audits:
        yield "The untouched file was not scanned, so it may already hold fake accounts."
    else:
        audit = max(view.results.audits, key=lambda each: each.flagged)
        aimed = f"; they seem to {_aims(audit)}" if audit.items and audit.flagged else ""
        yield (
            f"The untouched file is taken as genuine. {audit.flagged:,} of its {users:,} accounts already "
            f"look fake to {audit.detector}{aimed}."
        )
