"""Proposition 1: a threshold for new items adds nothing to source monitoring.

Statement. 1HTM-4 and 2HTM-5 have the same distributions.

Precondition. For the map, the point of 2HTM-5 lies inside the cube.

Argument. D3 = 0 gives 1HTM-4. Conversely, b(1−D3) is the rate of "old" answers to new items, and D
and d can be solved from the misses and from the correct sources. The solutions stay in [0, 1].
"""

from functools import partial

import pytest
from hypothesis import strategies as st

import mptalg
from mptalg import laws, strategies
from proofs.checker import alone, confirm, refute

POINTS = alone(strategies.points(mptalg.parse("D ? (d ? V : W) : b ? (g ? X : Y) : D3 ? Y : Z")))


def test_the_map_keeps_every_probability():
    confirm(POINTS, lambda at: laws.proposition_1(at=at), varied=False)


def test_nml():
    sizes = st.tuples(st.lists(st.integers(0, 3), min_size=3, max_size=3))
    confirm(sizes, partial(laws.proposition_1, measure="nml"), varied=False)


def test_false_twin_without_the_map():
    refute(POINTS, lambda at: laws.proposition_1(at=at).without("map"))


def test_fixing_the_redundant_parameter_at_any_value_is_not_enough():
    model = mptalg.load("examples/two_high_threshold.mpt", "two5")
    values = [
        mptalg.fia(model.where(f"D3 = {x}"), [250, 250, 500], method="direct").value
        for x in (0, 0.5)
    ]
    assert values == pytest.approx([11.18156, 10.49189], abs=4e-3)
