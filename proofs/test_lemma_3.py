"""Lemma 3: replacing one category.

Statement. If the category X of A, which has the probability p₀, is replaced by the tree B, the
information is I_A + p₀ I_B.

Precondition. A and B have no category in common. They may share parameters.

Argument. An observation first tells which category of A was reached and then, with probability p₀,
which of B. The second score has mean 0 given the first, so the two informations add.
"""

from mptalg import laws, strategies
from proofs.checker import confirm, refute, with_point

CASES = with_point(strategies.grafts(max_grafts=1, shared_parameters=True, constants=True))


def law(base, grafts, at):
    return laws.lemma_3(base, *next(iter(grafts.items())), at)


def test_exactly():
    confirm(CASES, law)


def test_false_twin_with_a_common_category():
    def twin(base, grafts, at):
        category, scion = next(iter(grafts.items()))
        other = next(label for label in base.labels if label != category)
        return laws.lemma_3(
            base, category, scion.rename({scion.labels[0]: other}), at
        ).unconditional()

    refute(CASES, twin)
