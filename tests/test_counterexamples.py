"""The search of `verify`. `python -m benchmarks.conjectures` runs the sixty at full size."""

import itertools
import pickle
import re
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

import mptalg
from mptalg import strategies, verify
from mptalg.algebra.canonical import canonical_nodes
from mptalg.algebra.enumeration import Space, distinct_trees
from mptalg.checking import conjectures, scopes
from mptalg.checking.measures import DirectMeasures
from mptalg.checking.quantities import Complexity
from mptalg.core import work
from tests import naive


def properties(name):
    text = (Path(__file__).with_name("conjectures") / f"{name}.mpt").read_text("utf-8")
    found = re.split(r"(?m)^(?=property)", text)[1:]
    return {re.match(r"property (\w+)", one)[1]: one for one in found}


FALSE, TRUE = properties("false"), properties("true")
# These take seconds each, or need the default scope.
SLOW = {"below_twenty", "no_such_tree", "supermodels_are_comparable"}
SLOW |= {"only_proportional_merges_are_free"}


def one(text, **options):
    return verify(text, **{"scope": 3, "examples": 20} | options)[0]


def replays(result):
    *conditions, claim = (row.verdict for row in verify(result.counterexample))
    return claim == "refuted" and set(conditions) <= {"holds"}


@pytest.mark.parametrize("name", sorted(FALSE.keys() - SLOW))
def test_false_conjectures_are_refuted_and_replay(name):
    result = verify(FALSE[name], scope=2)[0]
    assert result.verdict == "refuted" and replays(result)


@pytest.mark.parametrize("name", sorted(TRUE.keys() - {"join_is_associative"}))
def test_true_conjectures_are_not_refuted(name, few_extremes):
    result = one(TRUE[name], scope=2, examples=3)
    assert result.verdict != "refuted" and result.cases > result.uncomputed


@pytest.mark.parametrize("leaves", [2, 3, 4, 5])
def test_the_small_trees_are_one_of_each_canonical_form(leaves):
    forms = [canonical_nodes([nodes], False)[0] for nodes in distinct_trees(leaves)]
    spaces = (Space(leaves, categories=k, distinct=True) for k in range(2, leaves + 1))
    assert len(forms) == scopes.TREES[leaves]
    assert set(forms) == set(itertools.chain(*spaces)) and len(set(forms)) == len(forms)


def test_the_default_scope_is_stated():
    result = one("property p(A: tree) assert leaves(A) > 1", scope=None)
    assert (result.verdict, result.evidence) == ("holds", "exhaustive")
    assert result.scope == "all 2,633 trees with up to 5 leaves; samples with up to 10 leaves"
    assert sum(1 for _ in distinct_trees(6)) == scopes.TREES[6]


@pytest.mark.parametrize(
    ("claim", "fails"),
    [
        ("dim(A) == len(parameters(A))", lambda t: mptalg.check(t).rank < len(t.parameters)),
        ("len(categories(A)) - dim(A) < 3", lambda t: len(t.labels) - mptalg.check(t).rank >= 3),
        ("nml(A, 2) > 1/2", lambda t: mptalg.nml(t, 2).value <= 0.5),
    ],
)
def test_a_counterexample_is_the_smallest(claim, fails):
    least = next(tree.size for tree in strategies.all_trees(max_leaves=4) if fails(tree))
    assert (
        one(f"property p(A: tree) assert {claim}", scope=4).counterexample.count("?") == least - 1
    )


@pytest.mark.parametrize("whole", ["p ? A : B", "extend(A, B)"])
def test_the_default_scope_reaches_two_trees_that_share_parameters(whole):
    claim = "assert identified(A) or identified(B)"
    result = verify(f"property p(A: tree, B: tree) given identified({whole}) {claim}")[0]
    assert result.scope == "all cases with up to 5 leaves together hold" and replays(result)
    assert result.counterexample.split("assert")[0].count("?") == 4


def test_pairs_have_every_pattern_of_shared_names():
    """Against all pairs of trees over few names, each up to renaming and flips of both at once."""

    def form(first, second):
        joined = mptalg.join("root", first, mptalg.join(0.25, second, second))
        return canonical_nodes([joined.trees[0].nodes], False)

    def written(parameters, labels):
        for x, y in itertools.permutations(labels, 2):
            yield from (f"{p} ? {x} : {y}" for p in parameters)

    firsts = strategies.all_trees(max_leaves=3)
    seconds = list(map(mptalg.parse, written("abc", "XYZVW")))
    pairs = [(x, y) for x, y in strategies.all_pairs() if y.size == 2]
    assert {form(*x) for x in pairs} == {form(*x) for x in itertools.product(firsts, seconds)}
    assert len(strategies.all_pairs(disjoint=True)) == 8 * 8


def test_a_named_parameter_comes_in_both_orientations():
    for sign in "<>":
        text = f"""property p(A: tree(3..3), a: parameter of A, X: category of A)
            given dim(A) == 2 and len(branches(A, X)) == 1 and depth(A) == 2
            assert all([successes(i, a) {sign}= failures(i, a) or successes(i, a) + failures(i, a)
                < sum([successes(i, b) + failures(i, b) for b in parameters(A)])
                for i in branches(A, X)])"""
        result = one(text)
        assert result.verdict == "refuted" and result.cases < 30 and replays(result)


@pytest.mark.parametrize(
    "condition",
    ["disjoint(A, B)", "nested(A, B)", "nested(B, A)", "equivalent(A, B)", "identified(B)"],
)
def test_generated_cases_meet_the_given(condition, monkeypatch):
    monkeypatch.setattr(conjectures._Search, "try_extremes", lambda _: 6)
    text = (
        f"property p(A: tree(6..6), B: tree(6..8)) given {condition} assert leaves(q ? A : B) > 0"
    )
    met, tried = map(int, re.findall(r"\d+", one(text).detail)[:2])
    assert met == 20 and tried <= 40


def test_a_generated_counterexample_is_shrunk():
    text = """property p(A: tree)
        assert not (leaves(A) > 5 and len(parameters(A)) == 2 and len(categories(A)) == 5)"""
    result = one(text, examples=1000)
    assert result.counterexample.count("?") == 5 and replays(result)


def test_undefined_and_equal_cases_are_counted(few_extremes):
    result = one("property p(A: tree) assert 1 / (dim(A) - 1)^2 > 0", scope=4)
    assert result.verdict == "holds" and result.undefined and "division by zero" in result.detail
    claim = "property p(A: tree, X: category of A) given identified(A) assert fia(A, 9) {}"
    equal = one(claim.format("< fia(split(A, X, 2), 9)"), examples=5)
    assert equal.verdict == "undecided" and equal.equal and "equal within" in equal.detail


def test_only_plain_trees_may_stop_growing(few_extremes):
    claim = "assert 2^(10^max(leaves(A) - 4, 0)) > 1"
    plain = one(f"property p(A: tree) {claim}", scope=4)
    assert plain.verdict == "holds" and "from 8 leaves on, not all could" in plain.scope
    stated = one(f"property p(A: tree(2..8)) {claim}", scope=4)
    assert stated.verdict == "undecided" and stated.uncomputed


@pytest.mark.parametrize(
    "text",
    [
        "a ? X : b ? X : a ? Y : Z",
        "{ tree s = a ? X : 1/3 ? Y : Z  tree t = b ? V : W } where a < b",
    ],
)
def test_batched_and_estimated_nml_agree_with_the_definition(text):
    model, measures = mptalg.parse(text), DirectMeasures(0)
    other = mptalg.parse("{ tree s = a ? X : Y  tree t = a ? X : Y }")
    for n, which in itertools.product((1, 3, 0), (other, mptalg.parse("a ? X : Y"))):
        measures.complexity(Complexity("nml", which, which.whole_sizes(n)), 0)
    for n in 2, 1, 0:
        found = measures.complexity(Complexity("nml", model, model.whole_sizes(n)), 0)
        expected = naive.nml(model, model.whole_sizes(n)) if n else 0
        assert found.value == pytest.approx(expected, abs=1e-5)
    large = measures.complexity(Complexity("nml", model, model.whole_sizes(10**5)), 0)
    assert (
        large.error and abs(large.value - mptalg.fia(model, 10**5).value) < 4 * large.error + 0.05
    )


class Elsewhere(ThreadPoolExecutor):
    """Whatever it gets and gives goes through a pickle."""

    jobs = 0

    def submit(self, function, *arguments):
        self.jobs, future = self.jobs + 1, Future()
        function, arguments = pickle.loads(pickle.dumps((function, arguments)))
        future.set_result(pickle.loads(pickle.dumps(function(*arguments))))
        return future


@pytest.mark.parametrize("claim", ["dim(A) <= leaves(A) * dim(coin)", "dim(A) < 3 * dim(coin)"])
def test_a_scope_gives_the_same_anywhere(claim, write, monkeypatch):
    write("coin.eqn", "t H a\nt T 1-a\n")
    text = f'let coin = load("coin.eqn") property p(A: tree, t: point of A) assert {claim}'
    path, totals = write("p.mpt", text), []
    expected = one(path, scope=4)
    monkeypatch.setattr(scopes, "_WORTH_SHARING", 0)
    monkeypatch.setattr(scopes, "_PARTS", 4)
    with Elsewhere() as executor, work.listening(lambda *report: totals.append(report)):
        assert one(path, scope=4, executor=executor) == expected and executor.jobs
    assert ("Checking all cases with 4 leaves", 0, 4) in totals
    if expected.verdict == "refuted":
        monkeypatch.setenv("MPTALG_THREADS", "2")
        assert one(path, scope=4) == expected


@pytest.mark.parametrize(
    ("variables", "scope"), [("A: tree", 1), ("A: tree", 7), ("A: tree, B: tree", 6)]
)
def test_a_scope_out_of_reach_is_refused(variables, scope):
    with pytest.raises(mptalg.MptError, match="scope"):
        verify(f"property p({variables}) assert 1 < 2", scope=scope)


def test_strategies_reach_as_far_as_verify():
    assert find(strategies.trees(), lambda t: t.size == 10, settings=settings(database=None))
    assert max(len(tree.parameters) for tree in strategies.extreme_trees()) == 9
    free = strategies.all_trees(tied=False, repeated=False)
    assert [tree.size for tree in free] == [2, 3, 4, 4, 5, 5, 5]


@settings(max_examples=20)
@given(strategies.nested_pairs(max_leaves=5), strategies.models(constrained=True), st.data())
def test_strategies_meet_their_conditions(pair, model, data):
    assert mptalg.nested(*pair)
    assert set(data.draw(strategies.trees_over(pair[1])).labels) == set(pair[1].labels)
    assert mptalg.parse(str(model)) == model
