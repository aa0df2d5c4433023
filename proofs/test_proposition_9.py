"""Proposition 9: the integrand is bounded.

Statement. det I ≤ Π m_s/(θ_s(1−θ_s)), where m_s is the most uses of θ_s on one branch, averaged
over the trees by their sample sizes. So C_FIA is finite.

Precondition. For C_FIA, full rank.

Argument. If the branch were observed, the information would be diagonal, with the expected uses of
θ_s over θ_s(1−θ_s). Categories merge branches, which by Proposition 3 loses information.

Correction. With this constant the inequality is not strict: a Bernoulli tree attains it.
"""

from functools import partial

import pytest

import mptalg
from mptalg import laws, strategies
from proofs.checker import alone, confirm, refute, with_point, with_size

EXACT = with_point(with_size(alone(strategies.models(constants=True)), 1, 9))
IDENTIFIED = with_size(alone(strategies.models(max_trees=2, max_leaves=5, identified=True)), 1, 500)


def exactly(model, n, at):
    return laws.proposition_9(model, range(n, n + len(model.trees)), at=at)


def test_exactly():
    confirm(EXACT, exactly)


def test_fia():
    confirm(IDENTIFIED, partial(laws.proposition_9, measure="fia"))


def test_false_twin_that_counts_each_parameter_once():
    refute(EXACT, lambda *case: exactly(*case).without("repeats"))


@pytest.mark.parametrize("measure", ["fisher", "fia"])
def test_a_bernoulli_attains_the_bound(measure):
    finding = laws.proposition_9(mptalg.parse("a ? X : Y"), 10, measure)
    assert finding.with_sign("==")
    assert finding.with_sign("<").verdict == "refuted"
