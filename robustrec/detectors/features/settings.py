"""The tuned numbers behind the features of accounts: the table `features` of a detector."""

from itertools import pairwise

from pydantic import Field, field_validator

from robustrec.core.settings import TunedSettings


class ScalingSettings(TunedSettings):
    """The robust fit that compares each account with others of like length."""

    # Reweighting has all but converged after this many fits.
    rounds: int = Field(default=5, ge=1, le=100)
    # Errors below this many standard deviations weigh alike, so that no single point holds the fit.
    damping: float = Field(default=0.2, gt=0)
    # The spread at any length is at least this share of the overall spread, as rare lengths fit poorly.
    min_spread: float = Field(default=0.5, gt=0, le=1)
    # Standard scores beyond this are drawn in, or one outlier would shape a group's covariance.
    outlier_scale: float = Field(default=3.0, gt=0)


class OverlapSettings(TunedSettings):
    """How profiles are compared with each other."""

    # The most similar accounts that are averaged: about the size of a small campaign.
    neighbours: int = Field(default=10, ge=1, le=1_000)
    # The panel of accounts is as large as this much work allows, so time grows with the ratings.
    steps_per_rating: int = Field(default=150, ge=1)
    # A smaller panel would hold no near neighbour for most accounts.
    min_panel: int = Field(default=1_000, ge=1)
    # Added to the variance of an overlap, so that two rare items in common do not look like a miracle.
    variance_floor: float = Field(default=0.5, gt=0)
    # Suspicion is averaged this often over co-reviewers. More rounds would blur it over the whole file.
    smoothing_rounds: int = Field(default=2, ge=0, le=100)


class CopySettings(TunedSettings):
    """The search for the profile that an account was copied from."""

    # The work for each account, spent on its rarest ratings, so time grows with the accounts.
    steps: int = Field(default=6_000, ge=2, le=10_000_000)
    # Logs are larger and sparser, so the rarest items point to the source sooner.
    event_steps: int = Field(default=1_500, ge=2, le=10_000_000)
    # The profiles with the most votes that are then compared in full.
    candidates: int = Field(default=4, ge=1, le=1_000)
    # The shares of its items, and of their ratings, that a copy is taken to keep.
    items_kept: float = Field(default=0.9, gt=0, lt=1)
    ratings_kept: float = Field(default=0.7, gt=0, lt=1)


class CoherenceSettings(TunedSettings):
    """The tastes by which the items of a profile are compared, on events."""

    # Enough directions to tell a catalogue's departments apart, and few enough to be found from little data.
    factors: int = Field(default=32, ge=1, le=1_024)
    # More rounds would let a few tight communities take up all the directions.
    rounds: int = Field(default=4, ge=1, le=100)
    # Added to each count of events, so that rare items and short profiles do not set the directions.
    degree_prior: float = Field(default=5.0, ge=0)


class FeatureSettings(TunedSettings):
    # Where the five levels of rating meet, as shares of the scale. On five stars a level is a star.
    level_edges: tuple[float, float, float, float] = (0.05, 0.26, 0.74, 0.95)
    # An item's mean counts as if it had this many more ratings at the global mean.
    item_prior: float = Field(default=3.0, gt=0)
    scaling: ScalingSettings = ScalingSettings()
    overlap: OverlapSettings = OverlapSettings()
    copies: CopySettings = CopySettings()
    coherence: CoherenceSettings = CoherenceSettings()

    @field_validator("level_edges")
    @classmethod
    def _ascend(cls, edges: tuple[float, ...]) -> tuple[float, ...]:
        if not all(low < high for low, high in pairwise((0, *edges, 1))):
            raise ValueError("the four edges must ascend, from above 0 to below 1")
        return edges
