"""Proposition 8: layers of one tree.

Statement. `layer(A, d)` has C_FIA = C_A + (S/2) ln d. In both measures, it has at N the complexity
of A at dN.

Precondition. For C_FIA, full rank.

Argument. One pass through d layers is d independent draws from A.

Correction. The paper's displayed formula lacks the factor ln d.
"""

import math
from functools import partial

import pytest
from hypothesis import strategies as st

import mptalg
from mptalg import laws, strategies
from proofs.checker import confirm, refute, with_point, with_size


def layered(trees, most):
    return trees.flatmap(
        lambda tree: st.tuples(st.just(tree), st.integers(1, 3 if tree.size <= most else 2))
    )


IDENTIFIED = with_size(layered(strategies.trees(identified=True), 4), 1, 500)


def test_exactly():
    cases = with_point(layered(strategies.trees(constants=True), 3))
    confirm(cases, lambda tree, d, at: laws.proposition_8(tree, d, measure="fisher", at=at))


def test_nml():
    cases = with_size(layered(strategies.trees(max_leaves=5, constants=True), 3), 1, 2)
    confirm(cases, partial(laws.proposition_8, measure="nml"))


def test_fia():
    confirm(IDENTIFIED, laws.proposition_8)


def test_false_twin_without_ln_d():
    refute(IDENTIFIED, lambda *case: laws.proposition_8(*case).without("ln d"))


def test_a_constant_step_of_half_the_parameters_is_wrong():
    finding = laws.proposition_8(mptalg.parse("a ? X : Y"), 2, 100).without("ln d")
    assert finding.left - finding.right == pytest.approx(math.log(2) / 2)
