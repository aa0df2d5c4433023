"""The conclusions of Abels (2019) on how a tree's structure affects its fit.

Each true form is a property, and each overstatement has its counterexample. "On average" means over
all count vectors of one size, in which every category plays the same part.
"""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mptalg
from mptalg import strategies
from mptalg.checking.premises import compositions


def fits(tree, counts):
    """The maximised log-likelihoods, with category j counted in column j."""
    tree = mptalg.bmpt(tree) if isinstance(tree, str) else tree
    counts = np.atleast_2d(counts)
    return mptalg.fit(tree, dict(zip(sorted(tree.labels), counts.T))).log_likelihood


def vectors(width, size):
    return np.array(list(compositions(size, width)))


def mean(tree, size=20):
    return fits(
        tree, vectors(len((mptalg.bmpt(tree) if isinstance(tree, str) else tree).labels), size)
    ).mean()


@given(strategies.trees(max_leaves=5), st.integers(1, 4), st.randoms())
def test_swapping_categories_changes_nothing_on_average(tree, size, random):
    shuffled = random.sample(tree.labels, len(tree.labels))
    assert mean(tree.rename(dict(zip(tree.labels, shuffled))), size) == pytest.approx(
        mean(tree, size), abs=1e-8
    )


def test_but_it_does_for_one_data_set():
    assert fits("a1a23", [[1, 0, 0], [0, 1, 0]]) == pytest.approx([0, -math.log(4)])


@given(strategies.trees(max_leaves=6, tied=False, repeated=False), st.data())
def test_a_parameter_at_each_fork_fits_distinct_categories_perfectly(tree, data):
    assert mptalg.fit(tree, data.draw(strategies.data_sets(tree))).g2[0] == pytest.approx(
        0, abs=1e-9
    )


def test_but_as_many_parameters_do_not_with_repeated_categories():
    kernel = math.exp(fits("ab12b23", [1, 0, 1])[0]) / 2
    assert kernel == pytest.approx(1 / 16)


@given(strategies.trees(min_leaves=3, max_leaves=6, tied=False), st.data())
def test_untying_within_one_tree_never_fits_worse(tree, data):
    counts, other = (
        data.draw(strategies.data_sets(tree)),
        data.draw(st.sampled_from(tree.parameters[1:])),
    )
    assert (
        mptalg.fit(tree, counts).g2[0]
        <= mptalg.fit(tree.where(f"a = {other}"), counts).g2[0] + 1e-7
    )


def test_but_more_parameters_in_another_tree_can():
    assert mean("aa12a34") > mean("a1ab234")


@pytest.mark.parametrize("leaves", [4, 5, 6])
def test_the_best_tree_of_each_parameter_count_has_minimum_depth(leaves):
    rows = mptalg.survey(leaves, 12, distinct=True)
    for count in range(1, leaves):
        own = [row for row in rows if row["parameters"] == count]
        best = max(row["mean_log_likelihood"] for row in own)
        assert any(row["balanced"] for row in own if row["mean_log_likelihood"] > best - 1e-9)


def test_but_not_each_balanced_tree_beats_each_deeper_one():
    rows = [row for row in mptalg.survey(5, 20) if row["parameters"] == 2]
    balanced, deeper = (
        [row["mean_log_likelihood"] for row in rows if row["balanced"] == flag]
        for flag in (True, False)
    )
    assert min(balanced) < max(deeper)


def test_nor_on_each_data_set():
    counts = vectors(4, 20)
    assert ((fits("a1b2b34", counts) > fits("ab12b34", counts) + 1e-9).sum(), len(counts)) == (
        804,
        1771,
    )


def test_aba_beats_aab_over_all_shapes_but_not_in_each():
    means = {"aba": [], "aab": []}
    for row in mptalg.survey(4, 20, parameters=2):
        means.get("".join(filter(str.isalpha, row["tree"])), []).append(row["mean_log_likelihood"])
    assert np.mean(means["aba"]) > np.mean(means["aab"])
    assert mean("aba1234") < mean("aab1234")


def test_different_trees_can_fit_alike():
    assert len({round(row["mean_log_likelihood"], 8) for row in mptalg.survey(4, 20)}) == 10
