"""The one checker for true statements and for their false twins."""

import random
from collections import Counter

from hypothesis import Phase, event, find, given, settings
from hypothesis import strategies as st

from mptalg import Model, strategies
from mptalg.core.tree import Fork

TANGLING_TRIES = 4
"""Enough for repeats in most identified trees, and few enough that plain trees remain."""


def with_point(cases):
    """Append rational values for all parameters of the case's models, and for a fresh `p`."""

    @st.composite
    def extended(draw):
        case, point = draw(cases), {}
        for model in _models(case):
            point = draw(strategies.points(model)) | point
        return *case, {"p": draw(st.fractions("1/10", "9/10", max_denominator=10))} | point

    return extended()


def with_size(cases, least, most):
    return st.tuples(cases, st.integers(least, most)).map(lambda pair: (*pair[0], pair[1]))


@st.composite
def tangled(draw, trees):
    """With more large trees that repeat a category, which are rare among identified ones."""
    for _ in range(TANGLING_TRIES):
        tree = draw(trees)
        if tree.size >= 4 and len(tree.labels) < tree.size:
            break
    return tree


def alone(models):
    return models.map(lambda model: (model,))


def _models(case):
    parts = (part.values() if isinstance(part, dict) else [part] for part in case)
    return [item for part in parts for item in part if isinstance(item, Model)]


def _features(case):
    """Of the generated trees themselves, and not of the larger tree that is built from them."""
    trees = [tree for model in _models(case) for tree in model.trees]
    named = [
        [n for n in t.nodes if isinstance(n, Fork) and isinstance(n.weight, str)] for t in trees
    ]
    return {
        "4 or more leaves": any(tree.size >= 4 for tree in trees),
        "tied parameters": any(len(set(forks)) < len(forks) for forks in named),
        "repeated categories": any(len(tree.labels) < tree.size for tree in trees),
    }


def confirm(cases, law, varied=True):
    """The law holds on every case. With `varied`, the cases must also be far from trivial."""
    tally = Counter()

    @given(cases)
    def check(case):
        finding = law(*case)
        assert finding.verdict == "holds", finding
        tally["cases"] += 1
        for feature, present in _features(case).items():
            event(feature, str(present))
            tally[feature] += present

    check()
    if varied:
        assert tally["cases"] >= 200
        assert tally["4 or more leaves"] >= tally["cases"] / 2, tally
        assert tally["tied parameters"] >= tally["cases"] / 4, tally
        assert tally["repeated categories"] >= tally["cases"] / 4, tally


def refute(cases, twin):
    """Some case refutes the twin. `find` raises if none does."""
    options = settings(max_examples=2000, phases=[Phase.generate])
    case = find(
        cases, lambda x: twin(*x).verdict == "refuted", settings=options, random=random.Random(0)
    )
    assert twin(*case).verdict == "refuted"
