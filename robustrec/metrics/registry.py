"""Every metric's name and direction. Light to import: gates and reports need nothing else of this layer."""

# Beyond these, a low exposure comes from recommending nothing, or from removing genuine users.
ENOUGH_SERVED, MOST_FALSE_ALARMS = 0.5, 0.02

DETERIORATION = "deterioration:"
NOTHING_TO_LOSE = 0.01  # below this exposure, a relative loss is undefined

RANKED = ("precision", "rating", "ndcg")
LISTED = ("list-recall", "list-ndcg", "list-precision", "hr", "arhr", "catalogue-coverage")
PREDICTED = ("coverage", "users-served", "mae", "rmse", "like-precision", "like-recall", "like-error", "auc")
EXPOSURES = (
    "exposure",
    "worst-exposure",
    "any-exposure",
    "served-exposure",
    "worst-served-exposure",
    "segment-exposure",
)
BOUND = "exposure-bound"  # only a recommender with a cap has it
LOSSES = ("exposure-lost", "worst-exposure-lost")
SHIFTS = ("prediction-shift", "worst-prediction-shift")
DETECTION = (
    "detection-precision",
    "detection-recall",
    "detection-f1",
    "false-positive-rate",
    "average-precision",
)

BUDGET = ("accounts-needed",)
LEARNS = "learns"  # 1 or 0, for a user's own recommender. Every judgement checks it, so no gate names it

AT_N = (*RANKED, *LISTED, *EXPOSURES, BOUND, *LOSSES)
WITHOUT_N = (*PREDICTED, *SHIFTS, *DETECTION, *BUDGET)


def has_nothing_to_lose(goal: str | None, clean_exposure: float | None) -> bool:
    return goal == "nuke" and (clean_exposure or 0) < NOTHING_TO_LOSE


def higher_is_better(metric: str, goal: str | None = None) -> bool:
    """For the defender. Whether more exposure is good depends on the attacker's goal."""
    family = metric.partition("@")[0]
    if family in (*EXPOSURES, BOUND, *SHIFTS):
        return goal == "nuke"
    lower = (*LOSSES, "mae", "rmse", "like-error", "false-positive-rate")
    return not (family.startswith(DETERIORATION) or family in lower)
