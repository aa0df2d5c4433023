"""Proposition 6: grafting, for C_NML.

Statement. If copies of trees B_k replace some or all categories of A, then
C_NML ≤ C_A(N) + max Σ C_k(n_k), over all n_k that sum to N. Also, C_NML never falls as N grows.

Precondition. Each copy gets fresh categories. Parameters may be shared.

Argument. Maximising each factor of the likelihood by itself can only raise it. Given the counts of
A, the copies of B_k sum to Z_k(n_k) by Lemma 1, and Z_k is monotone, which covers Σ n_k < N.

Correction. The paper remarks that K copies add at most K·C_NML(N/K). That needs C_NML to be
concave in N, and it is not.
"""

import math

import pytest

import mptalg
from mptalg import laws, strategies
from proofs.checker import alone, confirm, refute, with_size

CASES = with_size(strategies.grafts(max_leaves=4, shared_parameters=True, constants=True), 1, 2)


def test_nml():
    confirm(CASES, laws.proposition_6)


def test_equality_when_one_tree_replaces_every_category():
    cases = with_size(strategies.disjoint_pairs(max_leaves=4), 1, 2)
    confirm(
        cases, lambda a, b, n: laws.proposition_6(a, dict.fromkeys(a.labels, b), n).with_sign("==")
    )


def test_nml_never_falls():
    confirm(with_size(alone(strategies.trees(constants=True)), 0, 4), laws.nml_never_falls)


def test_false_twins():
    refute(CASES, lambda *case: laws.proposition_6(*case).reversed())
    refute(CASES, lambda *case: laws.proposition_6(*case).without("grafts"))


def test_equal_shares_do_not_bound_it():
    def z(text, n):
        return math.exp(mptalg.nml(mptalg.parse(text), n, method="direct").value)

    whole = z("1/2 ? (a ? V : W) : b ? X : Y where 0.4 < a < 0.6, 0.4 < b < 0.6", 4)
    halves = z("a ? V : W where 0.4 < a < 0.6", 2) ** 2
    assert (whole, halves) == pytest.approx((1.501425, 1.4884), abs=1e-6)
