"""What the two parts of a property have cost, which tells the one to try first."""

from __future__ import annotations

import attrs

# So many cases must have met the `given` first, which shows that it is not empty.
_LEAST_MET = 40
# It must be this many times as dear as the claim, as the order blurs the count of cases.
_DEARER = 4


@attrs.define
class Account:
    cases: int = 0
    cost: float = 0.0

    def add(self, cost: float) -> None:
        self.cases += 1
        self.cost += cost


@attrs.define
class Premise:
    given: Account = attrs.field(factory=Account)
    claim: Account = attrs.field(factory=Account)
    may_come_last: bool = False

    @property
    def comes_last(self) -> bool:
        """A case whose claim holds refutes nothing, whether or not it meets a dear `given`."""
        given, claim = self.given, self.claim
        is_dear = given.cost * claim.cases > _DEARER * claim.cost * given.cases
        return self.may_come_last and claim.cases >= _LEAST_MET and is_dear
