"""Data sets that mirror one another are fitted once, and the sum over all stays the same."""

import numpy as np
import pytest

import mptalg
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.numeric.nml import data_sets

SOURCES = """{
  tree a = D ? (d ? A : g ? A : B) : b ? (g ? A : B) : N
  tree b = E ? (d ? B : g ? A : B) : b ? (g ? A : B) : N
  tree n = b ? (g ? A : B) : N
}"""


@pytest.mark.parametrize(
    ("where", "sizes", "mirrored"),
    [
        ("D = E", [3, 3, 4], True),
        ("", [3, 3, 2], True),
        ("d < b", [3, 3, 2], True),
        ("D = E", [4, 3, 2], True),
        ("D < E", [3, 3, 2], False),
        ("g < 0.7", [3, 3, 2], False),
        ("g = 0.4", [3, 3, 2], False),
    ],
)
def test_mirrored_classes_give_the_sum_over_all_data_sets(where, sizes, mirrored):
    model = mptalg.parse(SOURCES).where(where)
    likelihood, widths = Likelihood(model), [3, 3, 3]
    every = data_sets.numbered(sizes, widths, np.arange(data_sets.count(sizes, widths)))
    expected = np.exp(mptalg.fit(model, every).log_likelihood).sum()

    plain = data_sets.classes(likelihood, sizes, 1e9)
    classes = data_sets.mirrored(likelihood, sizes, plain)
    counts = every[classes.number]
    kernels = likelihood.maximise(counts).kernel - counts @ likelihood.log_constants
    assert np.exp(kernels + classes.log_weight).sum() == pytest.approx(expected, rel=1e-9)
    if sizes[0] == sizes[1]:
        assert (len(classes.key) < 0.6 * len(plain.key)) == mirrored
