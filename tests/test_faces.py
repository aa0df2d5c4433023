"""C_FIA of models that have no identified equivalent, as the volume of a union of faces."""

import math
import os

import numpy as np
import pytest

import mptalg
from mptalg.algebra.design import Design
from mptalg.analysis import cover
from mptalg.numeric.fia import faces
from tests.test_fia import assert_calibrated
from tests.unidentified import CASES, RATINGS, SOURCES

SEEDS = int(os.environ.get("MPTALG_FACE_SEEDS", 12))


def assert_matches(found, value, error):
    assert abs(found.value - value) <= 4 * math.hypot(found.error, error), found


@pytest.fixture
def uncached():
    """For tests that change how a cover is found."""
    cover.cover.cache_clear()
    yield
    cover.cover.cache_clear()


@pytest.mark.parametrize(
    ("text", "n", "value", "error"),
    [(SOURCES, [100, 100, 200], 12.2354, 5e-4), (RATINGS, 200, 18.9791, 3e-4)],
    ids=["sources", "ratings"],
)
def test_the_default_tolerance_is_reached(text, n, value, error):
    found = mptalg.fia(mptalg.parse(text), n)
    assert found.error <= 1e-3
    assert_matches(found, value, error)
    (note,) = found.notes
    assert "faces of its region" in note and "all of 2,048 sampled points" in note


@pytest.mark.parametrize("name", CASES)
def test_the_error_is_honest(name):
    case = CASES[name]
    value, error = case.reference(17)
    assert error < 2e-3
    assert_calibrated(case.model, case.n, value, 1e-2, SEEDS, "direct")


def test_faces_multiply_over_conditions():
    # Both conditions go on with the chance s, which scales their information.
    case = CASES["bounded thresholds"]
    gated = case.text.replace("= Do", "= s ? Z : Do").replace("= Dn", "= s ? Z : Dn")
    found = mptalg.fia(mptalg.parse(gated).conditions(["x", "y"], share=["s"]), case.n * 2, 3e-3)
    one, error = case.reference(16)
    shared = math.sqrt(2 * sum(case.n) / (2 * math.pi)) * 3 * math.pi / 8
    assert_matches(found, 2 * one + math.log(shared), 2 * error)
    assert "9 faces" in found.notes[0]


def test_an_order_with_an_identified_parameter_limits_the_faces():
    # The product ab reaches from 0 to c/2, and c is observed.
    text = "{ tree one = a ? (b ? X : Y) : Y  tree two = c ? U : V } where a < c, 0.25 < b < 0.5"
    c = np.sin((np.arange(10_000) + 0.5) / 10_000 * np.pi / 2) ** 2
    area = np.pi * np.mean(2 * np.arcsin(np.sqrt(c / 2)))
    assert_matches(mptalg.fia(mptalg.parse(text), 100), math.log(area * 100 / (2 * np.pi)), 0)
    # With a > 0.2, c > 0.2 too, and the product starts at 0.05.
    c = c[c > 0.2]
    area = np.pi / 10_000 * np.sum(2 * np.arcsin(np.sqrt(c / 2)) - 2 * math.asin(math.sqrt(0.05)))
    found = mptalg.fia(mptalg.parse(f"{text}, a > 0.2"), 100)
    assert_matches(found, math.log(area * 100 / (2 * np.pi)), 1e-4)


def test_a_face_has_a_distribution_exactly_if_its_inverse_lies_in_the_region():
    model = Design.of(CASES["bounded thresholds"].model, [1, 1]).model
    rng = np.random.default_rng(1)
    theta = faces.spread_points(model, 2000, rng)
    old, g, new = (theta[:, model.parameters.index(name)] for name in ("Do", "g", "Dn"))
    hit, alarm = old + (1 - old) * g, (1 - new) * g
    (found,) = cover.cover(model).faces
    (face,) = (face for face in found if face.relations[0][:3] == ("Dn", "=", 0))
    expected = (alarm >= 0.2) & ((hit - alarm) / (1 - alarm) <= 0.8)
    assert 0.2 < expected.mean() < 0.9
    assert (face.test(theta, range(2), rng).found == expected).all()


def test_a_cover_that_does_not_converge_is_refused(monkeypatch, uncached):
    monkeypatch.setattr(cover, "_MOST_FACES", 1)
    case = CASES["bounded thresholds"]
    with pytest.raises(mptalg.UnavailableError, match=r"trade off.*did not converge"):
        mptalg.fia(case.model, case.n)


def test_too_many_faces_are_refused_at_once():
    text = "s ? Z : a ? (b ? X : Y) : Y where 0.3 < a < 0.6, 0.3 < b < 0.9"
    model = mptalg.parse(text).conditions([f"c{k}" for k in range(14)], share=["s"])
    with pytest.raises(mptalg.UnavailableError, match="16,384 faces are too many"):
        mptalg.fia(model, 100)


def test_the_derivation_names_the_faces():
    last = str(mptalg.explain(mptalg.parse(SOURCES)).derivation[-1])
    assert "no identified equivalent" in last and "union of 2 faces" in last and "D3 = 0" in last
