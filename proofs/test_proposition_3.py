"""Proposition 3: merging categories.

Statement. Merging never raises the information or C_NML, and keeps them if the merged
probabilities are proportional. The same holds for C_FIA.

Precondition. For C_FIA, the model still has full rank after the merge.

Argument. A merged data set stands for several unmerged ones. Its likelihood is their sum, and the
maximum of a sum is at most the sum of the maxima. Likewise the merged score is a conditional mean
of the unmerged one, so its variance is no larger.

Corrections. Equal C_NML does not imply proportional probabilities, and without full rank C_FIA
can rise.
"""

from fractions import Fraction
from functools import partial

import pytest
from hypothesis import given

import mptalg
from mptalg import laws, strategies
from mptalg.checking.findings import determinant
from proofs.checker import alone, confirm, refute, with_point, with_size

MERGES = strategies.merges(constants=True)
SMALL = with_size(MERGES, 1, 4)
IDENTIFIED = with_size(strategies.merges(identified=True), 1, 500)
fia = partial(laws.proposition_3, measure="fia")


def test_exactly():
    confirm(
        with_point(MERGES),
        lambda tree, merged, at: laws.proposition_3(tree, merged, 1, "fisher", at),
    )


def test_nml():
    confirm(SMALL, laws.proposition_3)


def test_fia():
    confirm(IDENTIFIED, fia)


@pytest.mark.parametrize("measure", ["fisher", "nml", "fia"])
def test_equality_for_proportional_categories(measure):
    def law(tree, n):
        finding = laws.proposition_3(tree.split("X", 2), ["X_1", "X_2"], n, measure)
        assert finding.sign == "=="
        return finding

    confirm(with_size(alone(strategies.trees(identified=measure == "fia")), 1, 3), law)


def test_fia_falls_strictly_otherwise():
    # A determinant at a generic point is exact, where an integral could not show "strictly".
    @given(with_point(strategies.merges(identified=True)))
    def check(case):
        tree, merged, _ = case
        finding = laws.proposition_3(
            tree, merged, measure="fisher", at=dict(zip(tree.parameters, generic))
        )
        assert (finding.sign == "==") == (determinant(finding.left) == determinant(finding.right))

    generic = [Fraction(k, 101) for k in (17, 59, 31, 83, 43)]
    check()


def test_false_twins_reversed():
    refute(SMALL, lambda *case: laws.proposition_3(*case).reversed())
    refute(IDENTIFIED, lambda *case: fia(*case).reversed())


def test_equal_nml_does_not_need_proportional_categories():
    finding = laws.proposition_3(mptalg.parse("t ? (0.5 ? X : t ? Y : Z) : Z"), ["X", "Y"], 1)
    assert finding.sign == "<="
    assert finding.with_sign("==")


def test_fia_can_rise_when_the_rank_falls():
    finding = fia(mptalg.parse("a ? W : 0.01 ? (b ? X : Y) : Z"), ["X", "Y"], 100)
    assert finding.failed_preconditions == ("the merged model has full rank",)
    assert finding.unconditional().verdict == "refuted"
    assert (finding.right, finding.left) == pytest.approx((2.3026, 2.5284), abs=2e-3)
