from pathlib import Path

import pytest
from hypothesis import given
from hypothesis.errors import InvalidArgument

import mptalg
from mptalg import laws, strategies, verify

EXAMPLES = Path(__file__).parent.with_name("examples")
PRELUDE = (
    "model m = a ? X : b ? X : a ? Y : Z  model n = c ? X : "
    "d ? X : c ? Y : Z  model coin = p ? X : Y\n"
)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("fia(coin, 100) == ln(100 / (2 * pi)) / 2 + lnbeta(1/2, 1/2)", "holds"),
        ("fia(coin, 100) < fia(coin, 100)", "refuted"),
        ("fia(m, 100) - fia(m, 100) == 0", "holds"),
        ("fia(m, 100) == fia(n, 100)", "undecided"),
        ("fia(m, 100) <= fia(n, 100)", "undecided"),
        ("fia(m, 100) == fia(n, 100) within 0.001", "holds"),
        ("fia(m, 100) < fia(n, 100) + 0.0005", "holds"),
        ("fia(m, 100) > fia(n, 100) + 0.0005", "refuted"),
        ("not fia(m, 100) == fia(n, 100)", "undecided"),
        ("fia(m, 100) == fia(n, 100) or dim(m) == 2", "holds"),
        ("fia(m, 100) == fia(n, 100) and disjoint(m, n)", "refuted"),
        ("ln(fia(coin, 100) - 10) > 0", "undecided"),
        ("identified(coin) and not identified(a ? (b ? X : Y) : Y)", "holds"),
    ],
)
def test_verdicts(claim, verdict):
    assert verify(f"{PRELUDE}assert {claim}")[0].verdict == verdict


@pytest.mark.parametrize(
    "name",
    [
        "source_monitoring",
        "two_high_threshold",
        "pair_clustering",
        "strategies",
        "operators",
        "conjectures_true",
    ],
)
def test_the_claims_of_the_examples_hold(name):
    assert verify(EXAMPLES / f"{name}.mpt", examples=40)


def test_counterexamples_are_small_and_refute_again(write):
    results = verify(EXAMPLES / "conjectures_false.mpt")
    assert {result.verdict for result in results} == {"refuted"}
    for result in results:
        assert verify(write("again.mpt", result.counterexample))[-1].verdict == "refuted"
    trees = [line for line in results[0].counterexample.splitlines() if line.startswith("let")]
    assert sum(line.count("?") for line in trees) == 2


def test_a_counterexample_brings_the_definitions_it_needs(write, tmp_path):
    write("coin.eqn", "t H a\nt T 1-a\n")
    text = """
        let coin = load("coin.eqn")
        let after(T) = extend(T, q ? A : B)
        property small(A: tree, X: category of A)
          assert dim(after(split(A, X, 2))) <= dim(coin) + 1
    """
    found = verify(write("p.mpt", text))[0]
    (tmp_path / "elsewhere").mkdir()
    assert verify(write("elsewhere/again.mpt", found.counterexample))[-1].verdict == "refuted"


def test_a_condition_that_is_never_met_decides_nothing():
    result = verify("property p(A: tree) given dim(A) > 99 assert dim(A) < 0", examples=20)[0]
    assert (result.verdict, result.cases) == ("undecided", 0)


def test_a_law_names_the_precondition_that_fails():
    tree = mptalg.parse("a ? X : Y")
    finding = laws.proposition_7(tree, tree, 2)
    assert not finding and finding.failed_preconditions == ("the parameters are disjoint",)


@given(strategies.trees(min_leaves=3, max_leaves=5, tied=False, repeated=False))
def test_strategy_options(tree):
    assert 3 <= tree.size <= 5 and len(tree.labels) == tree.size == len(tree.parameters) + 1


def test_strategies_validate_their_arguments():
    with pytest.raises(InvalidArgument):
        strategies.trees(min_leaves=5, max_leaves=3)


def test_any_two_generated_trees_may_overlap():
    text = """property p(A: tree, B: tree, C: tree)
        given disjoint(A, B) and disjoint(A, C) assert disjoint(B, C)"""
    assert verify(text)[0].verdict == "refuted"


def test_a_case_that_the_given_cannot_judge_is_no_example():
    text = "property p(A: tree, B: tree) given nested(A, B) assert dim(A) <= dim(B)"
    assert verify(text)[0].verdict == "holds"
    never = verify("property p(A: tree) given nested(A, q ? Own : Other) assert 1 < 2", examples=5)
    assert never[0].verdict == "undecided" and "different categories" in never[0].detail


@pytest.mark.parametrize("head", ["", "property p(n: 1..2) "])
def test_deep_claims(head):
    assert verify(f"{head}assert {'not ' * 3001} 1 > 2")
    assert verify(f"{head}assert {'ln(3 + ' * 1000}1{')' * 1000} > 1")
