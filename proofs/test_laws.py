"""`mptalg.laws` reads the `.mpt` statements. Here each law meets generated models of its own."""

from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mptalg
from mptalg import laws, strategies
from proofs.checker import alone, refute, with_size

SMALL = {"max_leaves": 4, "constants": True}
IDENTIFIED = {"max_leaves": 4, "identified": True}


def one_graft(base, grafts):
    return laws.lemma_3(base, *next(iter(grafts.items())))


def layered(trees):
    return st.tuples(trees, st.integers(2, 3), st.integers(1, 2))


def at_each_level(law, cases, terms):
    """`terms` has, for each measure, those of the right side."""
    for measure, names in terms.items():
        style = IDENTIFIED if measure == "fia" else SMALL
        name = f"{law.__name__}-{measure}"
        yield pytest.param(partial(law, measure=measure), cases(style), names, id=name)


def sized(strategy):
    return lambda style: with_size(strategy(**style), 2, 3)


LAWS = [
    (laws.lemma_2, alone(strategies.models(**SMALL)), ["successes", "failures", "cross terms"]),
    (one_graft, strategies.grafts(1, True, **SMALL), ["I(A)", "p I(B)"]),
    (laws.proposition_6, sized(strategies.grafts)({"max_leaves": 3}), ["C(A)", "grafts"]),
    (laws.nml_never_falls, with_size(alone(strategies.models(**SMALL)), 0, 1), ["C(N+1)"]),
    *at_each_level(
        laws.proposition_3, sized(strategies.merges), {"fisher": ["I"], "nml": ["C"], "fia": []}
    ),
    *at_each_level(
        laws.proposition_4,
        sized(strategies.disjoint_pairs),
        {
            "fisher": ["root", "p I(A)", "(1-p) I(B)"],
            "nml": ["convolution"],
            "fia": ["C(A)", "C(B)", "ln N", "ln beta"],
        },
    ),
    *at_each_level(
        laws.proposition_5, sized(strategies.grafts), {"fisher": ["parts"], "fia": ["C(B1)"]}
    ),
    *at_each_level(
        laws.proposition_7,
        sized(strategies.disjoint_pairs),
        {"fisher": ["I(A)", "I(B)"], "nml": ["C(A)", "C(B)"], "fia": ["C(A)", "C(B)"]},
    ),
    *at_each_level(
        laws.proposition_8,
        lambda style: layered(strategies.trees(**style | {"max_leaves": 3})),
        {"fisher": ["I(A)", "further layers"], "nml": ["C(A, dN)"], "fia": ["C(A)", "ln d"]},
    ),
    *at_each_level(
        laws.proposition_9,
        lambda style: with_size(alone(strategies.models(max_trees=2, **style)), 1, 9),
        {"fisher": ["Bernoullis", "repeats"], "fia": ["Bernoullis", "repeats"]},
    ),
]


@pytest.mark.parametrize(("law", "cases", "terms"), LAWS)
def test_it_holds_and_needs_its_terms(law, cases, terms):
    @settings(max_examples=settings().max_examples // 10)
    @given(cases)
    def check(case):
        assert law(*case).verdict == "holds"

    check()
    for term in terms:
        refute(cases, lambda *case, term=term: law(*case).without(term))


def test_proportional_categories_make_an_equation():
    tree = mptalg.parse("a ? X : b ? Y : Z")
    assert laws.proposition_3(tree, ["X", "Y"], 2).sign == "<="
    finding = laws.proposition_3(tree.split("X", 2), ["X_1", "X_2"], 2)
    assert finding and finding.sign == "=="


def test_fia_can_rise_when_the_rank_falls():
    tree = mptalg.parse("a ? W : 0.01 ? (b ? X : Y) : Z")
    finding = laws.proposition_3(tree, ["X", "Y"], 100, "fia")
    assert finding.failed_preconditions == ("the merged model has full rank",)
    assert finding.unconditional().verdict == "refuted"
    assert (finding.right, finding.left) == pytest.approx((2.3026, 2.5284), abs=2e-3)


@pytest.mark.parametrize(
    "text",
    [
        "0.3 ? X : Y",
        "a ? X : 0 ? Y : Z",
        "p ? X : c ? Y : g ? Z : X where c = g, p < c",
        "{ tree one = a ? X : c ? Y : Z  tree two = a ? X : a ? Y : Z }",
    ],
)
def test_models_that_no_property_generates(text):
    model, scion = mptalg.parse(text), mptalg.parse("b ? V : W")
    assert laws.lemma_2(model)
    assert laws.lemma_3(model, "X", scion)
    assert laws.proposition_3(model, ["X", "Y"], 2)
    assert laws.proposition_9(model, 3)
