"""Nesting.

Statement. A model that is nested in another has no larger C_NML. It has no larger C_FIA if the
dimensions are equal.

Precondition. For C_FIA, equal dimensions, and the smaller model is identified.

Argument. Each maximised likelihood is taken over a subset, and at equal dimension so is the volume.
Across dimensions the volumes have different units, and only a large N settles the order.
"""

from functools import partial

import pytest
from hypothesis import strategies as st

import mptalg
from mptalg import laws, strategies
from proofs.checker import confirm, refute, tangled, with_size


@st.composite
def restricted(draw, fix, **options):
    outer = draw(tangled(strategies.trees(max_leaves=6, **options)))
    inner = (
        outer.where(f"a = {draw(st.sampled_from(['1/2', '1/10', outer.parameters[-1]]))}")
        if fix and draw(st.booleans())
        else outer
    )
    return draw(strategies.orders(inner, bounds=True)), outer


SMALL = with_size(restricted(True, constants=True), 1, 4)


def test_nml():
    confirm(SMALL, laws.nesting)


def test_fia():
    confirm(
        with_size(restricted(False, identified=True), 1, 500), partial(laws.nesting, measure="fia")
    )


def test_false_twin_reversed():
    refute(SMALL, lambda *case: laws.nesting(*case).reversed())


def test_false_twin_for_fia_across_dimensions():
    refute(
        with_size(restricted(True, identified=True), 1, 4),
        lambda *case: laws.nesting(*case, measure="fia").unconditional(),
    )


@pytest.mark.parametrize(
    ("inner", "outer", "new"),
    [("m4", "m5b", 5), ("m4", "m5b", 95), ("m5c", "m6c", 15), ("m5c", "m6c", 87)],
)
def test_source_monitoring_crosses_over_even_at_1000(inner, outer, new):
    models = mptalg.load_all("examples/source_monitoring.mpt")
    finding = laws.nesting(
        models[inner], models[outer], [5 * (100 - new), 5 * (100 - new), 10 * new], "fia"
    )
    assert finding.failed_preconditions == ("the dimensions are equal",)
    assert finding.unconditional().verdict == "refuted"
