"""Proposition 7: one tree after every category of another.

Statement. `extend(A, B)` has the complexity of A plus that of B, in both measures.

Preconditions. A and B share no parameter. For C_FIA, full rank; C_NML needs no identification.

Argument. Each observation is an independent pair, one draw from A and one from B. The information
is block diagonal, the likelihood is a product, and Lemma 1 sums the tables with given margins.
"""

from functools import partial

from mptalg import laws, strategies
from proofs.checker import confirm, refute, with_point, with_size

SMALL = with_size(strategies.disjoint_pairs(max_leaves=4, constants=True), 1, 3)
IDENTIFIED = with_size(strategies.disjoint_pairs(max_leaves=5, identified=True), 1, 500)
fia = partial(laws.proposition_7, measure="fia")


def test_exactly():
    cases = with_point(strategies.disjoint_pairs(max_leaves=5, constants=True))
    confirm(cases, lambda a, b, at: laws.proposition_7(a, b, measure="fisher", at=at))


def test_nml():
    confirm(SMALL, laws.proposition_7)


def test_fia():
    confirm(IDENTIFIED, fia)


def test_false_twins_with_a_shared_parameter():
    refute(SMALL, lambda a, b, n: laws.proposition_7(a, b.rename(a2="a"), n).unconditional())
    refute(IDENTIFIED, lambda a, b, n: fia(a, b.rename(a2="a"), n).unconditional())
