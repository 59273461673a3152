"""From a few suspects to the whole crew: who is in it, and which ratings they have in common.

Accounts are a mixture of the crew and everyone else, told apart by their traits and by the crew's marks.
Each account is judged by a fit that leaves it out, or a handful of suspects would always convict themselves.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.features.stats import LEVELS, MIDDLE, Survey
from robustrec.detectors.groups.evidence import FEWEST

_ROUNDS = 20
_MARK_NATS = 12.0
_LACKING = 8.0
_EVEN = 0.7
_UNANIMOUS = 0.85
_TAILS = 8.0  # degrees of freedom: traits have heavy tails
_BORROWED = 10.0  # the crew's covariance starts from this many accounts' worth of everyone's


@dataclass(frozen=True)
class Crew:
    odds: Floats  # the log-odds that each account belongs
    likeness: Floats  # the part of them that comes from traits
    marks: Indices  # ratings, as in `Survey.marks`, that the crew agrees on and gives far more than others do

    @property
    def members(self) -> Flags:
        return self.odds > 0

    def purity(self, active: Flags) -> float:
        """The crew's share of the accounts that look like it. Real fans have lookalikes who are no fans."""
        lookalikes = (
            active & ~self.members & (self.likeness >= np.quantile(self.likeness[self.members], 0.25))
        )
        return float(self.members.sum() / (self.members.sum() + lookalikes.sum()))


class Suspects(NamedTuple):
    accounts: Flags
    marks: Indices | None = None  # with these, only accounts that bear a mark can join
    present: Flags | None = None  # for a burst: who rated anything during it


def gather(survey: Survey, traits: Floats, suspects: Suspects, active: Flags) -> Crew | None:
    """None where the suspects fall apart, or swell into a third of the file."""
    members = fitted = suspects.accounts & active
    lengths, crew = survey.ratings.user_counts, None
    for _ in range(_ROUNDS):
        if not FEWEST <= members.sum() <= active.sum() / 3:
            return None
        if crew and np.sum(members != fitted) <= members.sum() // 200:
            break
        fitted, outside, marks = members, active & ~members, _marks(survey, members, active, suspects.marks)
        # Programs like to give every account the same number of ratings.
        likeness = _telling(lengths == np.bincount(lengths[members]).argmax(), members, outside)
        likeness += _resemblance(traits, members, outside)
        if suspects.present is not None:
            likeness += _telling(suspects.present, members, outside)
        odds = likeness + np.log(members.sum() / outside.sum())
        if suspects.marks is not None:
            marks = np.union1d(marks, suspects.marks)
            odds += _bearing(survey, marks, members, outside)
        crew = Crew(np.where(active, odds, -np.inf), likeness, marks)
        members = crew.members
    return crew if members.sum() >= FEWEST else None


def common_marks(survey: Survey, accounts: Flags) -> Indices:
    """The ratings that these accounts agree on, and give far more than others do."""
    return _marks(survey, accounts, np.ones(len(accounts), bool), None)


def _marks(survey: Survey, members: Flags, active: Flags, first: Indices | None) -> Indices:
    size, others = members.sum(), active.sum() - members.sum()
    given, counts = np.unique(survey.marks_of(members), return_counts=True)
    items, levels = np.divmod(given, LEVELS)
    # A crew spends its accounts evenly on its targets; what a community agrees on trails off.
    least = FEWEST if first is None else max(FEWEST, _EVEN * _counts_of(first, given, counts).min())
    raters = np.bincount(place := np.unique(items, return_inverse=True)[1], counts)[place]
    # A crew that rates more than others, or rates everything low, shares some ratings by chance.
    cells = survey.bins[items] * LEVELS + levels
    habit = (np.bincount(cells, counts)[cells] - counts) / survey.bin_widths[survey.bins[items]]
    agreed = (counts >= least) & (counts >= _UNANIMOUS * raters) & (levels != MIDDLE)
    marks, counts, habit = given[agreed], counts[agreed], habit[agreed]
    bearers, borne = survey.bearers(marks)
    rest = np.bincount(borne, active[bearers], len(marks)) - counts
    share, chance = counts / size, np.maximum(habit / size, (rest + 1) / (others + 2))
    nats = size * (rel_entr(share, chance) + rel_entr(1 - share, 1 - chance))
    return marks[(share > chance) & (nats > _MARK_NATS)].astype(np.int64)


def _counts_of(wanted: Indices, marks: Indices, counts: Indices) -> Indices:
    places = np.searchsorted(marks, wanted).clip(max=len(marks) - 1)
    return np.where(marks[places] == wanted, counts[places], 0)


def _bearing(survey: Survey, marks: Indices, members: Flags, outside: Flags) -> Floats:
    """The log-likelihood ratio of the marks that each account bears and lacks."""
    (users, mark), levels = survey.bearers(marks), marks % LEVELS
    crew = (np.bincount(mark, members[users], len(marks)) + 0.1) / (members.sum() + 0.2)
    # An outsider bears a mark in proportion to how many such ratings it gives.
    activity = survey.level_counts + 0.5
    rate = (np.bincount(mark, outside[users], len(marks)) + 0.5) / (outside @ activity + 1)[levels]
    exposure = np.minimum(rate[mark] * activity[users, levels[mark]], 30)
    borne = np.log(crew / (1 - crew))[mark] - np.log(np.expm1(exposure))
    lacking = np.log1p(-crew).sum() + activity @ np.bincount(levels, rate, LEVELS)
    # Many targets are dealt round, so an account may lack most marks and still belong.
    ratio = np.maximum(lacking + np.bincount(users, borne, len(members)), -_LACKING)
    return np.where(survey.bearing(marks), ratio, -np.inf)


def _resemblance(traits: Floats, members: Flags, outside: Flags) -> Floats:
    """The log-likelihood ratio of each account's traits, under two multivariate t-distributions."""
    size, width = members.sum(), traits.shape[1]
    (centre, own), (usual_centre, usual) = _moments(traits, members), _moments(traits, outside)
    usual += 0.02 * np.eye(width)
    own = ((size - 1) * own + _BORROWED * 0.5 * usual) / (size - 1 + _BORROWED)
    near, own_volume = _distances(traits, centre, own + 0.02 * np.eye(width))
    far, usual_volume = _distances(traits, usual_centre, usual)
    apart = near[members] * size / (size - 1)
    near[members] = apart * size / (size - 1) / np.maximum(1 - apart / (size - 1 + _BORROWED), 0.05)
    return usual_volume - own_volume + (_TAILS + width) / 2 * np.log((_TAILS + far) / (_TAILS + near))


def _moments(traits: Floats, accounts: Flags) -> tuple[Floats, Floats]:
    """The mean and covariance. Traits are near zero, so products need no centring, which is slow."""
    theirs = traits.compress(accounts, axis=0)
    size = len(theirs)
    mean = np.ones(size) @ theirs / size
    return mean, (theirs.T @ theirs - size * np.outer(mean, mean)) / (size - 1)


def _telling(tell: Flags, members: Flags, outside: Flags) -> Floats:
    """The log-likelihood ratio of something that part of the crew may have by design."""
    common = (tell[outside].sum() + 1) / (outside.sum() + 2)
    designed = max((tell[members].sum() - 2) / members.sum() - common, 0) / (1 - common)
    return np.log(1 - designed + designed * tell / common)


def _distances(traits: Floats, centre: Floats, covariance: Floats) -> tuple[Floats, float]:
    """Squared Mahalanobis distances, and the log of the volume that the covariance spans."""
    root = np.linalg.cholesky(covariance)
    inverse = np.linalg.inv(root)
    whitened = inverse @ traits.T
    whitened -= (inverse @ centre)[:, None]
    return np.einsum("ij,ij->j", whitened, whitened), np.log(root.diagonal()).sum()
