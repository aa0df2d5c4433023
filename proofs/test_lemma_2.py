"""Lemma 2: the Fisher information of a binary tree.

Statement. I = Σ_j u_j u_jᵀ / p_j, where u_j sums p_ij (a_ij/θ − b_ij/(1−θ)) over the branches i of
category j, and a and b count the branch's uses of θ and 1−θ.

Precondition. Every parameter lies strictly between 0 and 1.

Argument. A multinomial has the information Σ ∇p_j ∇p_jᵀ / p_j, and differentiating a branch
multiplies it by a/θ − b/(1−θ).
"""

from mptalg import laws, strategies
from proofs.checker import alone, confirm, refute, with_point

CASES = with_point(alone(strategies.models(constants=True)))


def test_exactly():
    confirm(CASES, laws.lemma_2)


def test_false_twin_without_the_cross_terms():
    refute(CASES, lambda *case: laws.lemma_2(*case).without("cross terms"))
