"""Whether every distribution of one model is also a distribution of another."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import attrs

from mptalg.analysis.witnesses import Witness, WitnessSearch, exact_witness, search_witness
from mptalg.core.evidence import Evidence, Verdict, weakest
from mptalg.core.model import Model
from mptalg.errors import UnavailableError
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.symbolic.identification.deficiency import higher_rank
from mptalg.symbolic.nesting import search as nesting
from mptalg.symbolic.proofs.certificates import Counterexample, HigherRank, Nesting, NonNesting
from mptalg.symbolic.rank import generic_rank

# Of the narrow misses of a search, so many get an attempt at a proof, which takes up to 0.3 s.
_DOUBTS_TRIED = 2


class Proof(NamedTuple):
    """A certificate for or against nesting, which has passed the checker."""

    inner: Model
    outer: Model
    certificate: Nesting | NonNesting


@attrs.frozen(slots=False)
class Answer:
    """True or false in an `if`. An undecided one raises `UnavailableError` there, with `cause`."""

    verdict: Verdict
    evidence: Evidence
    witness: Witness | None = None
    cause: str = ""
    """Why it is undecided, or refuted other than by its witness."""
    proofs: tuple[Proof, ...] = attrs.field(default=(), repr=False, eq=False)
    """If it is proved: one, or for an equivalence that holds, one for each direction."""

    @cached_property
    def map(self) -> Mapping[str, Any] | None:
        """For a proved yes, each parameter of the second model in those of the first (SymPy)."""
        return self._map(0)

    @cached_property
    def inverse_map(self) -> Mapping[str, Any] | None:
        """For a proved equivalence, each parameter of the first model in those of the second."""
        return self._map(1)

    def _map(self, direction: int) -> Mapping[str, Any] | None:
        if direction >= len(self.proofs):
            return None
        inner, outer, certificate = self.proofs[direction]
        if isinstance(certificate, Counterexample | HigherRank):
            return None
        from mptalg.symbolic.map_expressions import map_of

        return map_of(inner, outer, certificate)

    @property
    def method(self) -> str:
        return self.evidence.method

    @property
    def holds(self) -> bool:
        if self.verdict == Verdict.UNDECIDED:
            raise UnavailableError(self.cause)
        return self.verdict == Verdict.HOLDS

    def __bool__(self) -> bool:
        return self.holds


def nested(inner: Model, outer: Model, seed: int = 0) -> Answer:
    """Whether `outer` has every distribution of `inner`."""
    proved = nested_by_proof(inner, outer)
    return _nested_from_guesses(inner, outer, seed) if proved is None else proved


def nested_by_proof(inner: Model, outer: Model) -> Answer | None:
    """The exact part of `nested`, which fits nothing. None if its budget finds no proof."""
    certificate = nesting.prove(inner, outer)
    return None if certificate is None else _proved(Proof(inner, outer, certificate))


def _proved(proof: Proof) -> Answer:
    if isinstance(proof.certificate, Counterexample):
        witness = exact_witness(proof.inner, proof.outer, proof.certificate)
        return Answer(Verdict.REFUTED, Evidence.PROVED, witness, proofs=(proof,))
    return Answer(Verdict.HOLDS, Evidence.PROVED, proofs=(proof,))


def _nested_from_guesses(inner: Model, outer: Model, seed: int) -> Answer:
    """The numerical search, and a proof of its no where one can be had."""
    search = search_witness(Likelihood(inner), Likelihood(outer), seed)
    for point in [search.witness.parameters] if search.witness else search.doubts[:_DOUBTS_TRIED]:
        if found := nesting.confirm(inner, outer, point):
            return _proved(Proof(inner, outer, found))
    answer = _answer(inner, outer, search)
    own, other = (generic_rank(model.equations, model.parameters).rank for model in (inner, outer))
    if own <= other:
        return answer
    cause = f"`{inner.name}` has rank {own}, and `{outer.name}` only {other}"
    if ranks := higher_rank(inner, outer):
        proofs = (Proof(inner, outer, ranks),)
        return Answer(Verdict.REFUTED, Evidence.PROVED, answer.witness, cause, proofs)
    return Answer(Verdict.REFUTED, Evidence.NUMERICAL, answer.witness, cause)


def nested_by_search(
    inner: Likelihood, outer: Likelihood, seed: int = 0, effort: float = 1
) -> Answer:
    """The numerical part of `nested`. A low `effort` risks only a false no."""
    return _answer(inner.model, outer.model, search_witness(inner, outer, seed, effort))


def _answer(inner: Model, outer: Model, search: WitnessSearch) -> Answer:
    witness = search.witness
    if not search.converged:
        cause = (
            f"whether `{inner.name}` is nested in `{outer.name}` is undecided: "
            "the fits of the second to some predictions of the first did not converge"
        )
        return Answer(Verdict.UNDECIDED, Evidence.NUMERICAL, cause=cause)
    return Answer(Verdict.REFUTED if witness else Verdict.HOLDS, Evidence.NUMERICAL, witness)


def equivalent(first: Model, second: Model, seed: int = 0) -> Answer:
    """Whether both have the same distributions."""
    directions = (first, second), (second, first)
    answers: dict[int, Answer] = {}
    # Both exact searches come first, as a no from either makes the numerical one needless.
    for k, pair in enumerate(directions):
        if (proved := nested_by_proof(*pair)) is not None:
            if proved.verdict == Verdict.REFUTED:
                return proved
            answers[k] = proved
    for k, pair in enumerate(directions):
        if k not in answers:
            answers[k] = _nested_from_guesses(*pair, seed)
            if answers[k].verdict == Verdict.REFUTED:
                return answers[k]
    forth, back = answers[0], answers[1]
    if undecided := [one for one in (forth, back) if one.verdict == Verdict.UNDECIDED]:
        return undecided[0]
    evidence = weakest(forth.evidence, back.evidence)
    proofs = forth.proofs + back.proofs if evidence == Evidence.PROVED else ()
    return Answer(Verdict.HOLDS, evidence, proofs=proofs)
