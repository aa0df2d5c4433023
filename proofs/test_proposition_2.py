"""Proposition 2: several trees as one.

Statement. Trees with the sample sizes N_k have the C_FIA of one tree that enters tree k with the
constant probability c_k = N_k/N. For C_NML, Z_pooled(N) = Σ_m Mult(m; N, c) Z_trees(m).

Preconditions. Every tree has observations. For C_FIA, full rank.

Argument. The constants carry no information, so both have the information Σ N_k I_k. The pooled
tree, though, also has the data sets whose sizes differ from the N_k, and C_NML counts those too.
"""

import math
from functools import partial

import pytest
from hypothesis import strategies as st

import mptalg
from mptalg import laws, strategies
from proofs.checker import confirm, refute, with_point


def sized(models, most):
    def sizes(model):
        return st.lists(st.integers(1, most), min_size=len(model.trees), max_size=len(model.trees))

    return models.flatmap(lambda model: st.tuples(st.just(model), sizes(model)))


SMALL = sized(strategies.models(max_trees=2, max_leaves=5, constants=True), 2)
nml = partial(laws.proposition_2, measure="nml")


def test_exactly():
    cases = with_point(sized(strategies.models(constants=True), 50))
    confirm(cases, lambda model, n, at: laws.proposition_2(model, n, "fisher", at))


def test_nml():
    confirm(SMALL, nml)


def test_fia():
    confirm(
        sized(strategies.models(max_trees=2, max_leaves=5, identified=True), 50), laws.proposition_2
    )


def test_false_twin_with_equal_nml():
    refute(SMALL, lambda *case: nml(*case).without("random sizes"))


def test_two_bernoulli_trees_have_z_4_and_pooled_3_25():
    model = mptalg.parse("{ tree one = a ? X : Y  tree two = b ? X : Y }")
    finding = nml(model, [1, 1]).without("random sizes")
    assert (math.exp(finding.left), math.exp(finding.right)) == pytest.approx((3.25, 4))
