"""What a yes or a no rests on."""

import enum


class Verdict(enum.StrEnum):
    HOLDS = "holds"
    REFUTED = "refuted"
    UNDECIDED = "undecided"


class Evidence(enum.StrEnum):
    PROVED = "proved"
    """An exact certificate or counterexample."""
    EXHAUSTIVE = "exhaustive"
    """Every case of a stated scope, and samples of larger ones."""
    NUMERICAL = "numerical"
    """An integral, or a search that converged."""
    SAMPLED = "sampled"
    """Generated cases only."""

    @property
    def method(self) -> str:
        """As an answer reports it: exact only with a proof."""
        return "exact" if self is Evidence.PROVED else "numerical"


def weakest(*kinds: Evidence) -> Evidence:
    """That of an answer which needs all of these."""
    return max(kinds, key=list(Evidence).index, default=Evidence.PROVED)
