"""Order constraints.

Statement. Ordering K exchangeable parameters lowers C_FIA by ln K!, and C_NML by strictly less.

Precondition. Swapping two of them only permutes categories, or trees of equal size.

Argument. The K! orders cut the cube into pieces of equal volume. Every data set has its optimum in
one of them, but a positive likelihood in others too, so the K! values of Z sum to more than Z.

Correction. Without the symmetry a chain keeps 1/K! of a uniform proposal, but not of the integral.
"""

import math
from functools import partial

import pytest
from hypothesis import strategies as st

import mptalg
from mptalg import laws, strategies
from proofs.checker import confirm, refute, tangled, with_size


@st.composite
def exchangeable(draw, most, **options):
    tree = draw(tangled(strategies.trees(max_leaves=5, **options)))
    names = ["u", "v", "w"][: draw(st.integers(2, most))]
    return tree.conditions(names, share=tree.parameters[1:]), [f"a_{name}" for name in names]


SMALL = with_size(exchangeable(2), 1, 2)
nml = partial(laws.order_constraint, measure="nml")


def test_fia():
    confirm(with_size(exchangeable(3, identified=True), 1, 500), laws.order_constraint)


def test_nml():
    confirm(SMALL, nml)


def test_false_twin_with_ln_k_factorial_for_nml():
    refute(SMALL, lambda *case: nml(*case).with_sign("=="))


def test_without_symmetry_the_share_differs():
    finding = laws.order_constraint(mptalg.parse("a ? X : b ? Y : Z"), ["b", "a"], 100)
    assert finding.failed_preconditions == ("the parameters are exchangeable",)
    assert finding.unconditional().verdict == "refuted"
    whole = finding.without("ln K!")
    assert math.exp(whole.right - whole.left) == pytest.approx(1 - 2 / math.pi, abs=1e-3)
