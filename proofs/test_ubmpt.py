"""The unrestricted tree (uBMPT).

Statement. With J leaves, J categories and J−1 parameters, every shape has
C_FIA = ((J−1)/2) ln(N/2π) + (J/2) ln π − ln Γ(J/2), and the largest C_NML for J categories.

Precondition. No ties, constants, repeated categories or constraints.

Argument. Such a tree is one way to write the multinomial, and neither measure depends on the way.
Every other model over J categories is nested in it.

Correction. Its C_FIA is not the largest: at small N a lower dimension can have a higher one.
"""

import math
from functools import partial

import pytest

import mptalg
from mptalg import laws, strategies
from proofs.checker import alone, confirm, refute, with_point, with_size

FREE = alone(strategies.trees(max_leaves=6, tied=False, repeated=False))
ANY = with_size(alone(strategies.trees(max_leaves=6, constants=True)), 1, 5)


def test_exactly():
    confirm(
        with_point(FREE), lambda tree, at: laws.ubmpt(tree, measure="fisher", at=at), varied=False
    )


def test_nml():
    confirm(with_size(FREE, 1, 5), partial(laws.ubmpt, measure="nml"), varied=False)


def test_fia():
    confirm(with_size(FREE, 1, 500), laws.ubmpt, varied=False)


def test_its_nml_is_the_largest():
    confirm(ANY, laws.ubmpt_is_largest)


def test_false_twin_for_any_tree():
    refute(ANY, lambda *case: laws.ubmpt(*case, measure="nml").unconditional())


def test_hardy_weinberg_has_a_larger_fia_at_3():
    finding = laws.ubmpt(mptalg.parse("a ? (a ? X : Y) : a ? Y : Z"), 3)
    assert (finding.left, finding.right) == pytest.approx((1.1217, math.log(3)), abs=1e-4)
