"""Nesting at every scale, and what becomes of a search that does not converge."""

import pytest

import mptalg
from mptalg import parse
from mptalg.errors import UnavailableError
from mptalg.numeric.fit import matching
from mptalg.symbolic.nesting import search as nesting

PAIR = "let t(X, Y) = a ? X : Y\nmodel m = "
LEFT = PAIR + "p2 ? (p1 ? (p0 ? t(A, B) : t(C, D)) : t(E, F)) : t(G, H)"
RIGHT = PAIR + "p2 ? t(A, B) : p1 ? t(C, D) : p0 ? t(E, F) : t(G, H)"


def without_proofs(monkeypatch):
    monkeypatch.setattr(nesting, "prove", lambda inner, outer: None)
    monkeypatch.setattr(nesting, "confirm", lambda inner, outer, witness: None)


@pytest.fixture(params=["proved", "numerical"])
def evidence(request, monkeypatch):
    """The numerical search is the fallback, and must be right by itself."""
    if request.param == "numerical":
        without_proofs(monkeypatch)
    return request.param


@pytest.mark.parametrize("seed", range(3))
def test_two_bracketings_are_equivalent(seed, evidence):
    left, right = parse(LEFT), parse(RIGHT)
    answer = mptalg.equivalent(left, right, seed=seed)
    assert answer and answer.evidence == evidence
    assert mptalg.nested(right.where("a = 1/2"), left, seed=seed)


@pytest.mark.parametrize("rounded", ["0.3333", "0.33333333"])
def test_a_rounded_constant_is_another_model(rounded, evidence):
    model = parse("d ? X : g ? X : Y")
    exact, near = model.where("g = 1/3"), model.where(f"g = {rounded}")
    assert mptalg.nested(exact, near)
    answer = mptalg.equivalent(exact, near)
    assert not answer and 0 <= answer.witness.divergence < 1e-8
    assert answer.evidence == evidence


@pytest.mark.parametrize("rest", ["Y", "X", "(1/3 ? X : Y)", "(c ? V : W)", "(c ? X : c ? Y : W)"])
@pytest.mark.parametrize("rare", ["1/2", "1/10000", "1/10000000"])
def test_a_rare_branch_is_judged_like_any_other(rare, rest, evidence):
    def under(tree):
        return parse(f"{rare} ? ({tree}) : {rest}")

    model = under("1/2 ? (a ? X : Y) : b ? X : Y").where("a < 0.3")
    assert not mptalg.nested(model, model.where("b = 0"))
    assert not mptalg.nested(model, model.where("a = b"))
    assert mptalg.equivalent(model, under("q ? X : Y").where("q < 0.65"))
    assert not mptalg.equivalent(model, under("q ? X : Y").where("q < 0.64"))


@pytest.mark.parametrize("width", [1e-1, 1e-3, 1e-5])
def test_a_tight_bound_is_judged_like_any_other(width, evidence):
    model = parse("a ? (b ? X : Y) : b ? Y : Z").where(f"0.4 < a < {0.4 + width:.6f}")
    mirrored = parse("c ? (b ? Y : Z) : b ? X : Y")
    assert mptalg.equivalent(model, mirrored.where(f"{0.6 - width:.6f} < c < 0.6"))
    assert not mptalg.equivalent(model, mirrored.where(f"{0.6 - 0.99 * width:.8f} < c < 0.6"))


def test_a_search_that_does_not_converge_is_neither_yes_nor_no(monkeypatch):
    without_proofs(monkeypatch)
    monkeypatch.setattr(matching, "_MOST_STEPS", 1)
    monkeypatch.setattr(matching, "_STATIONARY", 0)
    model = parse("a ? X : b ? Y : Z")
    answer = mptalg.nested(model, model.where("a < b"))
    assert answer.verdict == "undecided" and answer.witness is None
    with pytest.raises(UnavailableError, match="did not converge"):
        bool(answer)


@pytest.mark.parametrize("seed", range(3))
def test_tiny_local_minima_near_faces_are_no_witnesses(seed, evidence):
    def ratings(x):
        scale = f"({x}1 ? R1 : {x}2 ? R2 : {x}3 ? R3 : R4)"
        return parse(f"""model m = {{
            tree old = {x}4 ? ({x}5 ? R1 : {x}6 ? R2 : R3) : {scale}
            tree new = {x}7 ? ({x}5 ? R4 : {x}6 ? R3 : R2) : {scale}
            tree weak = {x}8 ? ({x}4 ? ({x}9 ? R1 : R2) : R3) : {scale}
        }}""")

    assert mptalg.nested(ratings("a"), ratings("b"), seed=seed)


def test_a_narrow_miss_at_a_fold_is_settled_by_a_proof():
    folded = parse("a ? (a ? Y : X) : Y")
    answer = mptalg.nested(parse("a ? X : Y where a < 0.250001"), folded)
    assert (answer.verdict, answer.evidence) == ("refuted", "proved")
    assert answer.witness.probabilities["main.X"] > 1 / 4


def test_a_bound_just_short_of_a_symmetry_loses_a_thin_slab():
    mixture = parse("p ? layer(a ? C : E, 3) : layer(b ? C : E, 3)")
    answer = mptalg.nested(mixture, mixture.where("p < 0.4999"))
    assert answer.verdict == "refuted" and 0.4999 < answer.witness.parameters["p"] < 0.5001
