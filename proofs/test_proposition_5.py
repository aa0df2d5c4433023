"""Proposition 5: grafting, for C_FIA.

Statement. If copies of trees B_k with S_k parameters replace categories of A, then
C_FIA ≤ C_A + Σ C_k + ½ Σ S_k ln(S_k/ΣS). The last term is 0 if at most one S_k is positive.

Preconditions. No two of the trees share a parameter, each has full rank, and each copy gets fresh
categories.

Argument. By Lemma 3, det I = det I_A Π p_k^S_k det I_k, with p_k the probability of reaching a copy
of B_k. As Σ p_k ≤ 1, the product of the p_k^S_k is largest where they are proportional to the S_k.

Correction. The whole is not always less complex than its parts: Proposition 7 is an equality.
"""

from hypothesis import given

import mptalg
from mptalg import laws, strategies
from proofs.checker import confirm, refute, with_point, with_size

EXACT = with_point(strategies.grafts(constants=True))
IDENTIFIED = with_size(strategies.grafts(max_leaves=4, identified=True), 1, 500)


def exactly(base, grafts, at):
    return laws.proposition_5(base, grafts, measure="fisher", at=at)


def test_exactly():
    confirm(EXACT, exactly)


def test_fia():
    confirm(IDENTIFIED, laws.proposition_5)


def test_equality_when_one_tree_replaces_every_category():
    cases = with_point(strategies.disjoint_pairs(identified=True))
    confirm(cases, lambda a, b, at: exactly(a, dict.fromkeys(a.labels, b), at).with_sign("=="))


def test_the_gap_is_zero_exactly_for_one_grafted_tree():
    @given(IDENTIFIED)
    def check(case):
        assert (laws.proposition_5(*case).right_terms["gap"] == 0) == (
            len(set(case[1].values())) == 1
        )

    check()


def test_false_twins():
    refute(IDENTIFIED, lambda *case: laws.proposition_5(*case).reversed())
    refute(EXACT, lambda *case: exactly(*case).reversed())


def test_the_whole_is_not_always_less():
    a, b = mptalg.parse("a ? X : Y"), mptalg.parse("b ? V : W")
    assert laws.proposition_5(a, {"X": b, "Y": b}, 100).with_sign("<").verdict == "refuted"
