"""The checker accepts each kind of certificate, and rejects it once any coefficient is altered."""

import itertools
from collections.abc import Mapping
from fractions import Fraction

import attrs
import pytest

import mptalg
from mptalg import parse
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.formulas.invariants import invariants
from mptalg.symbolic.identification.deficiency import higher_rank
from mptalg.symbolic.nesting.counterexamples import Refuter
from mptalg.symbolic.proofs import certificates as c
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.plain import Ratio, constant, variable
from tests.models import RATINGS

HALF = Fraction(1, 2)
FOLD = "a ? (a ? Y : X) : a ? X : Y"
THRESHOLDS = "{ tree old = D ? H : g ? H : M  tree new = D ? C : g ? F : C }"


def altered(data):
    """Every copy with one coefficient changed, in either direction."""
    if isinstance(data, Fraction):
        yield from (data + Fraction(1, 7), data - Fraction(1, 1000))
    elif isinstance(data, c.Twin):
        # Its point is no coefficient: the points near it have twins too.
        yield from (attrs.evolve(data, images=new) for new in altered(data.images))
        yield from (attrs.evolve(data, root=new) for new in altered(data.root))
    elif attrs.has(type(data)):
        for name, value in attrs.asdict(data, recurse=False).items():
            yield from (attrs.evolve(data, **{name: new}) for new in altered(value))
    elif isinstance(data, Mapping):
        yield from ({**data, key: new} for key, value in data.items() for new in altered(value))
    elif isinstance(data, tuple):
        build = Ratio._make if isinstance(data, Ratio) else tuple
        for k, value in enumerate(data):
            yield from (build([*data[:k], new, *data[k + 1 :]]) for new in altered(value))


def kinds(data):
    if attrs.has(type(data)):
        fields = attrs.asdict(data, recurse=False)
        own = {type(data).__name__, *(name for name, value in fields.items() if value)}
        return own | kinds(tuple(fields.values()))
    return set().union(*map(kinds, data)) if isinstance(data, tuple) else set()


def assert_rigid(accepts, certificate, expected):
    assert accepts(certificate) and set(expected.split()) <= kinds(certificate)
    forgeries = list(itertools.islice(altered(certificate), 3000))
    # Of a long certificate, a sample from all its parts.
    forgeries = forgeries[:: 1 + len(forgeries) // 200]
    assert forgeries and not [forgery for forgery in forgeries if accepts(forgery)]


@pytest.mark.parametrize(
    ("inner", "outer", "expected"),
    [
        ("a ? (b ? X : Y) : b ? Y : Z", "s ? (t ? Z : Y) : t ? Y : X", "Map Gap Sum"),
        ("a ? X : b ? Y : Z where a = 1/3", "a ? X : b ? Y : Z", "Map"),
        ("t ? X : Y", "a ? (a ? X : Y) : Y", "Root"),
        ("s ? (t ? X : Y) : Y where s < t", "a ? (a ? X : Y) : Y", "Root"),
        ("t ? X : Y", "1/3 ? (a ? X : Y) : b ? X : Y where b < a, a > 0", "Map"),
        ("t ? X : Y", "1/3 ? (a ? X : Y) : b ? (b ? X : Y) : Y", "Map"),
        (
            "{ tree s = a ? X : Y  tree t = b ? X : Y } where a < b",
            "{ tree s = p ? (k ? X : Y) : Y  tree t = p ? X : Y }",
            "Map",
        ),
        ("s ? X : t ? Y : Z", "1/2 ? (a ? X : b ? Y : Z) : c ? Y : d ? X : Z", "Cases Assumed"),
        (FOLD, "t ? X : Y where t < 1/2", "Square"),
    ],
)
def test_maps(inner, outer, expected):
    inner, outer = parse(inner), parse(outer)
    certificate = mptalg.nested(inner, outer).proofs[0].certificate
    assert_rigid(lambda proof: checker.proves_nesting(inner, outer, proof), certificate, expected)


@pytest.mark.parametrize(
    ("inner", "outer", "expected"),
    [
        ("{ tree old = h ? H : M  tree new = f ? F : C }", THRESHOLDS, "Forced Solved"),
        ("s ? X : t ? Y : Z", "s ? X : t ? Y : Z where s < t", "Forced Counted"),
        ("t ? X : Y where t > 0.55", FOLD, "Separation Cases"),
        ("s ? X : t ? Y : Z", "a ? (b ? (a ? X : Y) : Z) : Z where b = 1/2", "Counterexample"),
        ("s ? X : t ? Y : Z", "a ? (b ? (1/2 ? X : Y) : Z) : Z", "Separation"),
    ],
)
def test_counterexamples(inner, outer, expected):
    inner, outer = parse(inner), parse(outer)
    certificate = mptalg.nested(inner, outer).proofs[0].certificate
    assert_rigid(lambda proof: checker.refutes_nesting(inner, outer, proof), certificate, expected)
    assert not checker.refutes_nesting(inner, inner, certificate)


def test_boxes_that_break_an_order():
    inner = parse("{ tree s = p ? X : Y  tree t = q ? X : Y }")
    outer, point = inner.where("p < q"), {"p": Fraction(4, 5), "q": Fraction(1, 5)}
    certificate = Refuter(inner, outer, Budget(10**7)).by_halving([point], 1, 10**6)
    assert_rigid(lambda proof: checker.refutes_nesting(inner, outer, proof), certificate, "Cases")


def test_a_higher_rank():
    inner = parse("a ? (b ? X : Y) : b ? Y : Z")
    outer = parse("a ? (b ? (1/2 ? X : Y) : Z) : Z")
    certificate = higher_rank(inner, outer)
    accepts = lambda proof: checker.refutes_nesting(inner, outer, proof)  # noqa: E731
    assert_rigid(accepts, certificate, "Minor Direction")
    assert not checker.refutes_nesting(inner, outer, attrs.evolve(certificate, directions=()))
    twice = attrs.evolve(certificate, minor=None, directions=certificate.directions * 3)
    assert not checker.refutes_nesting(inner, outer, twice)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (THRESHOLDS, "Solved"),
        (f"{FOLD} where a < 1/2", "crossing"),
        ("p ? layer(a ? C : E, 3) : layer(b ? C : E, 3) where a < b", "slope"),
        ("a ? (a ? (a ? Y : X) : Y) : Y where a < 2/3", "slope"),
        (RATINGS, "crossing"),
    ],
)
def test_identification(text, expected):
    model = parse(text)
    steps = mptalg.check(model).certificate
    assert_rigid(lambda proof: checker.identifies(model, proof, model.parameters), steps, expected)
    assert not checker.identifies(model, steps[:-1], model.parameters)
    if model.constraints.bounds:
        assert not checker.identifies(parse(text.partition(" where")[0]), steps, model.parameters)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a ? (b ? (1/2 ? X : Y) : Z) : Z", "Direction"),
        (FOLD, "Twin"),
        ("a ? (a ? (a ? Y : X) : Y) : Y", "Twin root"),
    ],
)
def test_lack_of_identification(text, expected):
    model = parse(text)
    certificate = mptalg.check(model).certificate
    assert_rigid(lambda proof: checker.refutes_identification(model, proof), certificate, expected)


def test_twins_must_differ_and_lie_inside():
    model, flipped = parse(FOLD), Ratio((*constant(1), (Fraction(-1), (("a", 1),))), constant(1))

    def accepts(model, value, image=flipped, name="a"):
        return checker.refutes_identification(model, c.Twin({name: image}, {"a": value}))

    third = Fraction(1, 3)
    assert accepts(model, third) and not accepts(model.where("a < 0.6"), third)
    assert not any(accepts(model, value) for value in (HALF, Fraction(0), Fraction(2)))
    assert not accepts(model, third, Ratio(variable("a"), constant(1)))
    assert not accepts(model, third, Ratio(constant(5), constant(1)), c.SPARE)


def test_certificates_without_coefficients_are_judged_by_the_model():
    full, detection = parse("a ? X : b ? Y : Z"), parse("a ? X : b ? X : Y")
    assert checker.identifies(full, [c.Counted(0, ("a", "b"))], "ab")
    assert not checker.identifies(detection, [c.Counted(0, ("b",))], "b")
    assert not checker.identifies(full.where("a = 1"), [c.Counted(0, ("b",))], "b")
    assert checker.refutes_identification(detection, c.Surplus((0,)))
    assert not any(checker.refutes_identification(full, c.Surplus(k)) for k in [(), (0,), (-1,)])
    assert checker.proves_nesting(full, full, c.Saturated())
    for narrower in "a = b", "a < b", "a < 0.9", "a = 1/2", "a = 1 - b":
        assert not checker.proves_nesting(full, full.where(narrower), c.Saturated())


def test_a_parameter_that_stands_at_no_fork_does_not_saturate_a_tree():
    fixed = parse("substitute(g ? X : h ? Y : Z, g -> a*b) where a = 0")
    assert set(fixed.parameters) == {"b", "h"}
    answer = mptalg.nested(full := parse("p ? X : q ? Y : Z"), fixed)
    assert not checker.proves_nesting(full, fixed, c.Saturated())
    assert not answer and answer.evidence == "proved"
    answer = mptalg.nested(
        full, parse("substitute(g ? X : h ? Y : Z, g -> k + (1-k)*a*b) where a = 0")
    )
    assert answer.evidence == "proved" and answer.map.keys() == {"k", "h", "b"}


def test_a_whole_number_is_not_the_probability_of_a_category():
    model, one = parse("a ? X : Y"), c.Sum(((Fraction(1), ()),))
    difference = Ratio((*variable(1), (Fraction(-1), ((0, 1),))), constant(1))
    assert not checker.never_negative(model, difference, (c.Gap(0, 1), one))
    assert checker.never_negative(model, Ratio(constant(1), constant(1)), (c.Gap(0, 1), one))


def test_rounding_is_no_counterexample():
    model = parse("a ? X : b ? Y : Z")
    point = {"a": 0.1, "b": 0.7}
    shares = 0.1, (1 - 0.1) * 0.7, (1 - 0.1) * (1 - 0.7)
    forced = c.Forced((c.Counted(0, ("a", "b")),))
    assert not checker.refutes_nesting(model, model, c.Counterexample(point, shares, forced))


def test_invariants(sources):
    model = sources["m5c"]
    assert_rigid(lambda f: checker.vanishes(model, f), invariants(model).formulas[0], "")


def test_identities_in_free_indeterminates():
    x, y = variable("x"), variable("y")
    twice = ((Fraction(2), (("x", 1), ("y", 1))),)
    square = c.Identity(((x + y, x + y),), ((x, x), (twice,), (y, y)))
    assert_rigid(checker.holds, square, "Identity")


def test_a_sign_cannot_be_assumed_or_reversed():
    model, one = parse("a ? X : b ? Y : Z"), c.Sum(((Fraction(1), ()),))
    difference = Ratio((*variable("b"), (Fraction(-1), (("a", 1),))), constant(1))
    assert checker.never_negative(model.where("a < b"), difference, (c.Gap("a", "b"), one))
    for forged in (
        c.Gap("a", "b"),
        c.Assumed(0),
        c.Cases(difference.numerator, c.Assumed(0), c.Assumed(0)),
        c.Sum(
            ((Fraction(1), (c.Gap(Fraction(0), "b"),)), (Fraction(-1), (c.Gap(Fraction(0), "a"),)))
        ),
    ):
        assert not checker.never_negative(model, difference, (forged, one))
