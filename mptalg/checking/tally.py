"""Judging the cases of a property, and counting what they came to."""

from __future__ import annotations

import abc
from collections import Counter

import attrs

from mptalg.checking.cases import Case
from mptalg.checking.claims import Outcome
from mptalg.checking.measures import DirectMeasures
from mptalg.checking.space import Space
from mptalg.checking.verdicts import Doubt
from mptalg.core.evidence import Evidence, Verdict, weakest
from mptalg.errors import LimitError, MptError, UnavailableError, plural


class Conjecture(abc.ABC):
    """A property, as the search sees it. It can be pickled."""

    space: Space

    @abc.abstractmethod
    def judge(self, case: Case, measures: DirectMeasures) -> Outcome | None:
        """None if the case does not meet the `given`. Its own work adds to the `measures.cost`."""


def failure(error: MptError) -> Outcome:
    computable = not isinstance(error, LimitError | UnavailableError)
    doubt = Doubt.UNDEFINED if computable else Doubt.UNCOMPUTED
    return Outcome(Verdict.UNDECIDED, Evidence.NUMERICAL, error.diagnostics[0].message, doubt)


def outcome_of(conjecture: Conjecture, case: Case, measures: DirectMeasures) -> Outcome | None:
    try:
        return failure(case.obstacle) if case.obstacle else conjecture.judge(case, measures)
    except MptError as error:
        return failure(error)


@attrs.define
class Tally:
    tried: int = 0
    held: int = 0
    doubts: Counter[Doubt] = attrs.field(factory=Counter)
    causes: dict[Doubt, str] = attrs.field(factory=dict)
    """The first of each kind."""
    evidence: Evidence = Evidence.PROVED
    """The weakest among the cases that held."""
    decided: set[int] = attrs.field(factory=set)
    """The leaves of the largest tree, for each case that was computed."""
    plain_decided: set[int] = attrs.field(factory=set)
    plain_uncomputed: set[int] = attrs.field(factory=set)
    refutation: tuple[Case, Outcome] | None = None

    @property
    def met(self) -> int:
        """The cases that met the `given`, and on which the claim is defined."""
        doubtful = self.doubts.total() - self.doubts[Doubt.UNDEFINED]
        return self.held + doubtful + (1 if self.refutation else 0)

    def add(self, case: Case, outcome: Outcome | None) -> None:
        self.tried += 1
        if outcome is None:
            return
        if outcome.verdict == Verdict.REFUTED:
            self.refutation = case, outcome
            return
        if outcome.verdict == Verdict.HOLDS:
            self.held += 1
            if outcome.evidence != self.evidence:
                self.evidence = weakest(self.evidence, outcome.evidence)
        else:
            self.doubts[outcome.doubt] += 1
            self.causes.setdefault(outcome.doubt, outcome.detail)
            if outcome.doubt == Doubt.UNCOMPUTED:
                self.plain_uncomputed.add(case.largest_plain)
            if outcome.doubt in (Doubt.UNCOMPUTED, Doubt.UNDEFINED):
                return
        self.decided.add(case.largest)
        self.plain_decided.add(case.largest_plain)

    def absorb(self, later: Tally) -> None:
        self.tried += later.tried
        self.held += later.held
        self.doubts += later.doubts
        self.causes = later.causes | self.causes
        self.evidence = weakest(self.evidence, later.evidence)
        self.decided |= later.decided
        self.plain_decided |= later.plain_decided
        self.plain_uncomputed |= later.plain_uncomputed
        self.refutation = later.refutation

    @property
    def equal(self) -> int:
        return self.doubts[Doubt.EQUAL] + self.doubts[Doubt.TIED]

    def summary(self) -> str:
        parts = [f"{self.met:,} of {plural(self.tried, 'case')} met the conditions"]
        tie = self.causes.get(Doubt.TIED) or self.causes.get(Doubt.EQUAL)
        for count, text, cause in (
            (self.equal, "equal within the error", tie),
            (self.doubts[Doubt.UNDEFINED], "not defined", self.causes.get(Doubt.UNDEFINED)),
            (self.doubts[Doubt.UNCOMPUTED], "not computed", self.causes.get(Doubt.UNCOMPUTED)),
        ):
            if count:
                parts.append(f"{count:,} {text} (such as: {cause})")
        return "; ".join(parts)
