import subprocess
import sys
from pathlib import Path

import attrs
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
@pytest.mark.usefixtures("few_extremes")
def test_the_claims_of_the_examples_hold(name):
    assert verify(EXAMPLES / f"{name}.mpt", scope=2, examples=20)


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
    result = verify("property p(A: tree) given dim(A) > 99 assert dim(A) < 0", scope=3)[0]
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


@pytest.mark.usefixtures("few_extremes")
def test_a_case_that_the_given_cannot_judge_is_no_example():
    text = "property p(A: tree, B: tree) given nested(A, B) assert dim(A) <= dim(B)"
    assert verify(text, scope=2, examples=20)[0].verdict == "holds"
    never = verify("property p(A: tree) given nested(A, q ? Own : Other) assert 1 < 2", examples=5)
    assert never[0].verdict == "undecided" and "different categories" in never[0].detail


@pytest.mark.parametrize("head", ["", "property p(n: 1..2) "])
def test_deep_claims(head):
    assert verify(f"{head}assert {'not ' * 3001} 1 > 2")
    assert verify(f"{head}assert {'ln(3 + ' * 1000}1{')' * 1000} > 1")


@pytest.mark.parametrize(
    ("claim", "verdict", "evidence"),
    [
        ("assert 1 / 10^30 > 0", "holds", "proved"),
        ("assert 1/3 == 0.333333333333", "refuted", "proved"),
        ("assert 10^400 < 10^400 + 1", "holds", "proved"),
        ("assert nml(coin, 5) / 10^12 < nml(coin, 6) / 10^12", "holds", "numerical"),
        ("assert nml(coin, 5) / 10^12 == nml(coin, 6) / 10^12", "refuted", "numerical"),
        ("assert ln(10^20) * 10^12 == 20 * 10^12 * ln(10)", "holds", "numerical"),
        ("assert dim(m) == 2 and nml(coin, 5) > 1", "holds", "numerical"),
        ("assert dim(m) == 2 or nml(coin, 5) > 1", "holds", "proved"),
        ("assert nested(m, n)", "holds", "proved"),
        ("assert not disjoint(m, n)", "holds", "proved"),
        ("property p(k: 1..5) assert dim(layer(coin, k)) == 1", "holds", "exhaustive"),
        ("property p(A: tree) assert dim(A) >= 0", "holds", "exhaustive"),
        ("property p(A: tree(7..8)) assert dim(A) >= 0", "holds", "sampled"),
        ("property p(A: tree) assert dim(A) < 2", "refuted", "proved"),
        ("property p(A: tree) assert nml(A, 2) < 1", "refuted", "numerical"),
    ],
)
def test_every_verdict_says_what_it_rests_on(claim, verdict, evidence):
    row = next(verify(PRELUDE + claim, scope=3, examples=20).rows())
    assert (row["verdict"], row["evidence"]) == (verdict, evidence)


def test_a_number_shrinks_to_the_least_that_refutes():
    assert "let n = 4321\n" in verify("property p(n: 1..100000) assert n < 4321")[0].counterexample


@pytest.mark.parametrize("false_term", [0.01, -0.01, 0.004])
@pytest.mark.parametrize(
    "first", ["a ? X : b ? X : a ? Y : Z", "a ? (b ? X : c ? Y : Z) : c ? Y : b ? U : X"]
)
def test_a_law_with_a_small_false_term_is_refuted(first, false_term):
    law = laws.proposition_7(mptalg.parse(first), mptalg.parse("d ? V : d ? V : W"), 100, "fia")
    assert law and law.evidence == "numerical" and law.within == 0.002
    twin = attrs.evolve(law, right_terms={**law.right_terms, "false": false_term})
    assert twin.verdict == "refuted"
    assert twin.with_tolerance(0.02)
    assert law.with_sign("<").verdict == "undecided"


def test_an_exact_law_is_proved():
    finding = laws.lemma_2(mptalg.parse("a ? X : b ? X : Y"))
    assert finding and finding.evidence == "proved" and "proved" in repr(finding)


COIN, OTHER = mptalg.parse("a ? X : Y"), mptalg.parse("b ? V : W")


@pytest.mark.parametrize(
    "call",
    [
        lambda: laws.lemma_1([1, -1], [0]),
        lambda: laws.lemma_1([1], []),
        lambda: laws.lemma_2("a ? X : Y"),
        lambda: laws.lemma_2(COIN, at={"a": 1}),
        lambda: laws.lemma_2(COIN, at={"a": "half"}),
        lambda: laws.proposition_2(COIN, 0),
        lambda: laws.proposition_3(COIN, []),
        lambda: laws.proposition_3(COIN, "XY"),
        lambda: laws.proposition_4(COIN, OTHER, n=0),
        lambda: laws.proposition_5(COIN, {"X": "b ? V : W"}),
        lambda: laws.proposition_6(COIN, {}, 2),
        lambda: laws.proposition_7(COIN, OTHER, n=-1),
        lambda: laws.proposition_7(COIN, OTHER, n=2.5),
        lambda: laws.proposition_7(COIN, OTHER, measure="mdl"),
        lambda: laws.proposition_8(COIN, 0),
        lambda: laws.proposition_9(COIN, 0),
        lambda: laws.ubmpt(COIN, 0),
        lambda: laws.ubmpt_is_largest(COIN, 10**9),
        lambda: laws.order_constraint(COIN, ["a", "z"], 5),
        lambda: strategies.trees(leaves=3),
        lambda: strategies.trees(max_leaves="3"),
        lambda: strategies.trees(tied="no"),
        lambda: strategies.models(min_trees=0),
        lambda: strategies.grafts(max_grafts=0),
        lambda: strategies.points("a ? X : Y"),
        lambda: strategies.orders(COIN.where("a < 0.5")),
        lambda: strategies.data_sets(COIN, min_size=5, max_size=2),
    ],
)
def test_laws_and_strategies_refuse_bad_arguments(call):
    with pytest.raises(mptalg.MptError):
        call()


def test_verify_ignores_its_surroundings_and_leaves_them_alone(tmp_path):
    (tmp_path / "constants.py").write_text("LIMIT = 4321\n")
    script = """if True:
        import gc, random, sys, mptalg
        def run():
            claim = "property p(A: tree, n: 1..10000) assert leaves(A) != 7 or n < 4321 or n > 9000"
            return [list(mptalg.verify(claim, scope=2, seed=seed).rows()) for seed in [1]]
        def state():
            return random.getstate(), sys.getrecursionlimit(), list(gc.callbacks)
        before, first = state(), run()
        import constants
        assert run() == first and state() == before and "hypothesis" in sys.modules
    """
    subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["constants.py"]
