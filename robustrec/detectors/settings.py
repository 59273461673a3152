"""The tuned numbers for learning from labels and for reporting: the tables `learning` and `reporting`."""

from pydantic import Field

from robustrec.core.settings import TunedSettings


class LearningSettings(TunedSettings):
    # Each account is scored by models that did not see its label. Each class needs this many labels.
    folds: int = Field(default=5, ge=2, le=100)
    # With fewer labelled genuine accounts, unsuspected ones stand in, up to a number that fits quickly.
    min_genuine: int = Field(default=100, ge=0)
    max_presumed: int = Field(default=5_000, ge=0)
    # An item is clean, or tainted, where fakes are under or over this share of its labelled raters.
    clean_item: float = Field(default=0.2, ge=0, le=1)
    tainted_item: float = Field(default=0.8, ge=0, le=1)
    # The boosted trees are small and slow to learn, since labels are few.
    learning_rate: float = Field(default=0.08, gt=0, le=1)
    leaves: int = Field(default=15, ge=2)
    feature_share: float = Field(default=0.3, gt=0, le=1)
    l2_penalty: float = Field(default=1.0, ge=0)
    # Rounds of EM for the share of fakes among the unlabelled accounts, which converges slowly.
    prior_rounds: int = Field(default=50, ge=0)


class ReportingSettings(TunedSettings):
    # A feature is a reason where the account has more of it than this share of the others.
    notable: float = Field(default=0.9, ge=0, le=1)
    # A moderator reads no more than this many features for one account.
    max_reasons: int = Field(default=2, ge=0)
    # A member with these log-odds scores 0.75, half way from the lowest member to certainty.
    score_midpoint: float = Field(default=20.0, gt=0)
