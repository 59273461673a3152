"""The tuned numbers of the search for groups: the table `groups` of a detector.

Evidence is measured as minus the natural log of a probability, so 10 is about one chance in 22,000.
"""

from typing import Annotated, Self

from pydantic import Field

from robustrec.core.settings import TunedSettings


class EvidenceSettings(TunedSettings):
    """The test of each item against the top of a ranking."""

    # The depths of a ranking that are tried, evenly spaced on a log scale.
    depths: int = Field(default=14, ge=1, le=100)
    # At least this share of the suspects who rated an item must agree, or the test is not worth its time.
    min_agreement: float = Field(default=1 / 3, ge=0, le=1)
    # Variances of log-odds among honest items: in whom they draw, in how they are liked, and in how the
    # suspects' taste differs. They only shape the evidence; the file decides how much is enough.
    audience_variance: float = Field(default=0.3, gt=0)
    rating_variance: float = Field(default=0.7, gt=0)
    taste_variance: float = Field(default=0.1, ge=0)
    # Ratings' worth of the wider average that steady the shares of a depth, and of a popularity bin.
    depth_prior: float = Field(default=2.0, gt=0)
    bin_prior: float = Field(default=20.0, gt=0)


class BurstSettings(TunedSettings):
    """The test of each item against each window of time."""

    # A paid campaign is usually delivered within this time.
    days: float = Field(default=2.0, gt=0)
    # At least this share of an item's ratings in the window must agree.
    min_agreement: float = Field(default=0.5, ge=0, le=1)

    @property
    def seconds(self) -> float:
        return self.days * 86_400


class MembershipSettings(TunedSettings):
    """The mixture that separates a group from everyone else."""

    # The fit stops after this many rounds, or once no more than this share of the members changes.
    rounds: int = Field(default=20, ge=1)
    tolerance: float = Field(default=0.005, ge=0, lt=1)
    # A further target needs this much evidence, since every item is tried.
    target_evidence: float = Field(default=12.0, ge=0)
    # It needs this share of the first target's accounts. A campaign spends its accounts evenly on its
    # targets, whereas what a community agrees on trails off.
    target_evenness: float = Field(default=0.7, ge=0, le=1)
    # It needs this share of the members who rated it to agree. Bystanders are still among them.
    target_agreement: float = Field(default=0.85, ge=0, le=1)
    # The most log-odds lost for lacking targets. Many targets are dealt round, so a member may lack most.
    max_missing_penalty: float = Field(default=8.0, ge=0)
    # Accounts added for and against each target, so that lacking one is never impossible.
    target_prior: float = Field(default=0.1, gt=0)
    # Features have heavy tails, so they follow t-distributions with these degrees of freedom.
    degrees_of_freedom: float = Field(default=8.0, gt=0)
    # A small group cannot fill a covariance, so it starts from this many accounts' worth of everyone's,
    # scaled down because a group is tighter than the file.
    prior_accounts: float = Field(default=10.0, gt=0)
    prior_scale: float = Field(default=0.5, gt=0)
    # Added to every variance, as a feature may be constant within a group.
    ridge: float = Field(default=0.02, gt=0)
    # Leaving a member out of the fit divides its distance by no less than this, to keep it finite.
    min_leverage_gap: float = Field(default=0.05, gt=0, le=1)
    # This many members share a length or a time of activity by chance alone.
    chance_matches: int = Field(default=2, ge=0)
    # An outsider is a lookalike if it resembles the group more than this share of the members do.
    lookalike_quantile: float = Field(default=0.25, ge=0, le=1)


class SearchSettings(TunedSettings):
    """Which items are followed up."""

    # The search ends when this many items in a row come to nothing.
    max_failures: int = Field(default=8, ge=1)
    # Honest files are full of items with less evidence than this.
    min_evidence: float = Field(default=10.0, ge=0)
    # Many targets make each other look normal. So items with this much evidence, and this share of the
    # strongest item's, are first taken together, if there are enough of them.
    pool_evidence: float = Field(default=15.0, ge=0)
    pool_share: float = Field(default=0.5, ge=0, le=1)
    pool_items: int = Field(default=3, ge=2)
    # A source's evidence shrinks by this after a failure, so one heavy tail cannot use up all the tries.
    failure_discount: float = Field(default=0.8, gt=0, le=1)


class SignificanceSettings(TunedSettings):
    """What a group must show before its accounts are flagged."""

    # The share of members who must agree on a target. A real community never agrees to the last account.
    unanimity: float = Field(default=0.95, ge=0, le=1)
    # An item with this share of equal ratings may be another group's work, so it does not set the bar.
    one_sided: float = Field(default=0.8, ge=0, le=1)
    # The items with the most evidence, which show what the file produces by itself.
    tail_items: int = Field(default=30, ge=2)
    # Their exponential tail starts no lower, and falls no faster. A perfect model would have a scale of 1.
    min_tail_start: float = Field(default=5.0, ge=0)
    min_tail_scale: float = Field(default=2.0, gt=0)
    # Small faults in the model add up over many accounts. So a group with only lookalikes around it needs
    # this much evidence for the root of its size, and this much for each account.
    evidence_per_root: float = Field(default=6.0, ge=0)
    evidence_per_account: float = Field(default=0.25, ge=0)
    # Evidence is multiplied by this plus the group's purity, so lookalikes weaken it but never erase it.
    purity_offset: float = Field(default=0.3, ge=0)
    # Evidence shrinks unless the first suspects held this share of the group. A handful that swells into a
    # crowd was the edge of a community.
    min_foreseen: float = Field(default=0.6, gt=0, le=1)
    # Evidence for the log of the number of targets, as each further target is a further witness.
    target_weight: float = Field(default=3.0, ge=0)
    # The variance of the log-odds that an honest audience favours one profile length.
    length_variance: float = Field(default=1.0, gt=0)
    # A small false group still counts as this share of the accounts, so that honest files stay quiet.
    min_cost: float = Field(default=0.006, ge=0, le=1)
    # False groups may use this share of `false_alarms`, since their rate is only a rough estimate.
    allowance_share: float = Field(default=1 / 3, gt=0, le=1)


class IsolationSettings(TunedSettings):
    """What a group with no visible target must show: a gap between it and everyone else."""

    # The share of its members that the network must be sure of.
    min_sure: float = Field(default=0.75, ge=0, le=1)
    # The gap is sought below this quantile of the members, over stretches that reach up to each of these.
    edge_quantile: float = Field(default=0.15, ge=0, le=1)
    stretch_quantiles: tuple[Annotated[float, Field(ge=0, le=1)], ...] = (0.5, 0.7, 0.9)
    # Evidence that is taken off, because the boundary was drawn round the accounts that it is tested on.
    margin: float = Field(default=12.0, ge=0, le=100)


class EventSettings(TunedSettings):
    """What differs on events."""

    # In place of `search.failure_discount`. Honest communities dominate some rankings, and must give way.
    failure_discount: float = Field(default=0.5, gt=0, le=1)
    # In place of `search.min_evidence`. With no rating to agree on, a small campaign leaves less.
    min_evidence: float = Field(default=8.0, ge=0)
    # In place of `significance.min_tail_scale`. It can be lower, since a second test guards against crowds.
    min_tail_scale: float = Field(default=1.5, gt=0)
    # In place of `membership.rounds`. A campaign settles at once, and only a community drifts on.
    rounds: int = Field(default=6, ge=1)
    # Two items belong to one campaign if this many suspects chose both. One or two could be bystanders.
    link_accounts: int = Field(default=3, ge=1)
    # An item is named, though no account is flagged, if an honest file would hold fewer such items than this.
    doubtful_items: float = Field(default=0.05, ge=0, le=1)
    # Honest members are counted down to this quantile of similarity, so that no one outlier sets the edge.
    edge_quantile: float = Field(default=0.05, ge=0, le=1)
    # The most popular items, which hold this share of the events, are what a sign-up screen offers.
    hit_share: float = Field(default=0.1, ge=0, lt=1)
    # Without its shared items, a member must be odder than another account with this chance, and by this
    # many standard errors. Real people who met an item together stay near a half.
    min_auc: float = Field(default=0.8, ge=0.5, le=1)
    min_errors: float = Field(default=3.0, ge=0)
    # Standard scores this close are a tie, or a feature that hardly varies could decide the test.
    tie: float = Field(default=0.25, ge=0)
    # Less will do where the evidence itself was measured without the shared items.
    min_incoherent_auc: float = Field(default=0.6, ge=0.5, le=1)
    # Profiles from one list have no rest to test, and need none. Items that the first share of the members
    # have must make up that share of a profile. With hits and other favourites they must make up the second.
    core_share: float = Field(default=0.5, gt=0, le=1)
    list_share: float = Field(default=0.8, gt=0, le=1)
    # With fewer items they could be newcomers who came for one item and took the next that was offered.
    list_items: int = Field(default=3, ge=1)


class GroupSettings(TunedSettings):
    # Fewer accounts than this agree by chance all the time.
    min_accounts: int = Field(default=5, ge=3)
    # A larger share of the accounts is the file's own nature, with too few others to compare it with.
    max_share: float = Field(default=1 / 3, gt=0, le=0.5)
    evidence: EvidenceSettings = EvidenceSettings()
    bursts: BurstSettings = BurstSettings()
    membership: MembershipSettings = MembershipSettings()
    search: SearchSettings = SearchSettings()
    significance: SignificanceSettings = SignificanceSettings()
    isolation: IsolationSettings = IsolationSettings()
    events: EventSettings = EventSettings()

    def for_events(self) -> Self:
        """With the values that `events` gives in place of others."""
        search = self.search.model_copy(
            update=self.events.model_dump(include={"failure_discount", "min_evidence"})
        )
        significance = self.significance.model_copy(update={"min_tail_scale": self.events.min_tail_scale})
        membership = self.membership.model_copy(update={"rounds": self.events.rounds})
        return self.model_copy(
            update={"search": search, "membership": membership, "significance": significance}
        )
