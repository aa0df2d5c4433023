"""Proposition 4: joining two trees.

Statement. `p ? A : B` has C_FIA = C_A + C_B + ½ ln(N/2π) + ln β((S_A+1)/2, (S_B+1)/2), and
Z(N) = Σ_m C(N, m) (m/N)^m (1−m/N)^(N−m) Z_A(m) Z_B(N−m).

Preconditions. A and B share no category and no parameter, and p is fresh. For C_FIA, full rank.

Argument. The information has the blocks 1/(p(1−p)), p I_A and (1−p) I_B, so the integral splits and
p leaves a beta function. The likelihood splits in the same way once m, the count in A, is fixed.
"""

from functools import partial

from mptalg import laws, strategies
from proofs.checker import confirm, refute, with_point, with_size

SMALL = with_size(strategies.disjoint_pairs(max_leaves=5, constants=True), 1, 3)
IDENTIFIED = with_size(strategies.disjoint_pairs(max_leaves=5, identified=True), 1, 500)
nml = partial(laws.proposition_4, measure="nml")


def test_exactly():
    cases = with_point(strategies.disjoint_pairs(constants=True))
    confirm(cases, lambda a, b, at: laws.proposition_4(a, b, measure="fisher", at=at))


def test_nml():
    confirm(SMALL, nml)


def test_fia():
    confirm(IDENTIFIED, laws.proposition_4)


def test_false_twin_without_the_beta_function():
    refute(IDENTIFIED, lambda *case: laws.proposition_4(*case).without("ln beta"))


def test_false_twin_with_a_shared_parameter():
    refute(SMALL, lambda a, b, n: nml(a, b.rename(a2="a"), n).unconditional())
