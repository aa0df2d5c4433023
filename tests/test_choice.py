import numpy as np
import pytest

import mptalg
from benchmarks import choice
from mptalg.inference.penalties import Penalties


@pytest.mark.parametrize("name", ["Ordered binomials", "A narrow bound", "Source monitoring"])
def test_the_default_chooses_as_exact_nml_does(name):
    _, default, fia_alone, _, _ = choice.agreement(*choice.SETS[name])
    assert default >= 99 and fia_alone < 90


def test_a_lead_within_the_margin_goes_to_nml():
    models = choice.SETS["Ordered binomials"][0]
    result = mptalg.compare(models, [[3, 3, 0, 6, 1, 5, 4, 2], [6, 0, 6, 0, 0, 6, 0, 6]])
    assert result.criterion[:2] == ["nml", "fia"] and result.best[0] == (result.names[0],)
    assert result.scores["nml"].differences()[0, 1] == pytest.approx(1.02, abs=0.005)
    assert "within the margin" in result.reasons[0] and "above the margin" in result.reasons[1]


def test_without_a_c_nml_only_a_wide_lead_is_left_to_fia():
    models = choice.SETS["Ordered binomials"][0]
    close = mptalg.compare(models, [3, 3.5, 0, 6, 1, 5, 4, 2])
    assert close.best == [()] and "not whole" in close.notes[0]
    assert mptalg.compare(models, [60.5, 0, 60, 0, 0, 60, 0, 60]).criterion == ["fia"]


@pytest.mark.parametrize(("measure", "low", "high"), [("fia", 60, 100), ("nml", 12, 18)])
def test_interpolated_complexities_lie_within_their_errors(pairs, measure, low, high):
    model, rng = pairs["combined"], np.random.default_rng(0)
    sizes = np.unique(rng.integers(low, high, (20, 2)), axis=0)
    at = dict.fromkeys(model.parameters, 0.5)
    fits = mptalg.fit(model, np.vstack([mptalg.simulate(model, at, n) for n in sizes.tolist()]))
    found = Penalties(fits, measure, None, 0)
    found._quick = False
    found.refine(np.ones(len(sizes), bool), 3 * found.tol)
    own = [getattr(mptalg, measure)(model, n) for n in sizes.tolist()]
    error = np.hypot(found.error, [x.error for x in own]) + 1e-9
    assert (np.abs(found.value - [x.value for x in own]) < 3 * error).all()
    assert found.error.max() <= 3 * found.tol and found._known.sum() < len(sizes) / 2
