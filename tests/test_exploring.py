import itertools
import math
import os
import signal
from concurrent.futures import Executor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mptalg
from mptalg import strategies as some
from mptalg.api import exploring
from mptalg.core.tree import Fork
from tests import naive

# MPTALG_SEARCHES=20 runs the full comparison.
SEARCHES = int(os.environ.get("MPTALG_SEARCHES", 2))


def flipped(tree, names):
    """Swap the arms of every fork with one of these parameters."""

    def walk(nodes):
        if not isinstance(node := next(nodes), Fork):
            return node.category
        arms = walk(nodes), walk(nodes)
        return mptalg.join(node.weight, *(arms[::-1] if node.weight in names else arms))

    return walk(iter(tree.trees[0].nodes))


def naive_class(tree):
    """All flips, each with its names numbered by first appearance."""
    forms = set()
    for count in range(len(tree.parameters) + 1):
        for names in itertools.combinations(tree.parameters, count):
            nodes = flipped(tree, names).trees[0].nodes
            forms.add(tuple((isinstance(node, Fork), nodes.index(node)) for node in nodes))
    return frozenset(forms)


@pytest.mark.parametrize(
    ("leaves", "everything", "distinct"), [(3, 4, 2), (4, 25, 11), (5, 210, 62)]
)
def test_counts(leaves, everything, distinct):
    assert len(set(mptalg.enumerate(leaves))) == everything
    assert len(list(mptalg.enumerate(leaves, distinct=True))) == distinct


@pytest.mark.parametrize("categories", [2, 3, 5])
def test_canonical_forms_separate_exactly_the_classes(categories):
    pairs = {
        (tree.canonical(), naive_class(tree)) for tree in mptalg.enumerate(5, categories=categories)
    }
    distinct = list(mptalg.enumerate(5, categories=categories, distinct=True))
    assert (
        len(pairs)
        == len({form for form, _ in pairs})
        == len({key for _, key in pairs})
        == len(distinct)
    )


@given(some.trees(max_leaves=12), st.data())
def test_flips_keep_the_canonical_form(tree, data):
    other = flipped(tree, data.draw(st.sets(st.sampled_from(tree.parameters))))
    assert other.canonical() == tree.canonical()
    assert other.canonical(keep_labels=True).trees == tree.canonical(keep_labels=True).trees


def test_enumeration_is_lazy_and_limited():
    assert next(mptalg.enumerate(9)).size == 9
    assert len(set(mptalg.enumerate(4, permutations=True))) == 25 * 24
    with pytest.raises(mptalg.LimitError, match=f"{4862 * 21147:,} such trees"):
        mptalg.enumerate(10)


def test_means_over_all_count_vectors():
    means = {row["tree"]: row["mean_log_likelihood"] for row in mptalg.survey(4, 20)}
    known = {
        "aa12a34": -8.464788271,
        "aaa1234": -9.87891208,
        "a1aa234": -12.236681954,
        "ab12b34": -5.606154606,
        "ab12a34": -5.920543921,
        "aab1234": -6.172788366,
        "ab1b234": -6.520358699,
        "a1ba234": -7.140698217,
        "aa1b234": -9.978875555,
        "ab1c234": -3.408389668,
    }
    assert {tree: means[tree] for tree in known} == pytest.approx(known, abs=1e-7)
    for row in mptalg.survey(4, 20, samples=500):
        assert abs(row["mean_log_likelihood"] - means[row["tree"]]) < 4 * row["error"]


def test_given_data_are_not_shared_between_renamed_trees():
    counts = [[9, 1, 0], [5, 2, 3]]
    for row in mptalg.survey(4, counts=counts, categories=3, parameters=2)[::9]:
        tree = mptalg.bmpt(row["tree"])
        coefficients = [
            math.log(math.factorial(10) / math.prod(map(math.factorial, x))) for x in counts
        ]
        expected = np.mean([naive.best_kernel(tree, x) for x in counts]) + np.mean(coefficients)
        assert row["mean_log_likelihood"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_an_interrupted_survey_resumes(tmp_path, monkeypatch, suffix):
    whole, broken, rows = tmp_path / f"a{suffix}", tmp_path / f"b{suffix}", exploring.survey_rows
    mptalg.survey(5, 8, output=whole)

    def interrupted(*arguments):
        yield from itertools.islice(rows(*arguments), 70)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(exploring, "survey_rows", interrupted)
        mptalg.survey(5, 8, output=broken)
    broken.write_bytes(broken.read_bytes()[:-9])
    with pytest.raises(mptalg.MptError, match="other settings"):
        mptalg.survey(5, 9, output=broken)
    with pytest.raises(mptalg.MptError, match="unfinished"):
        mptalg.plot_survey(broken, "sorted")
    mptalg.survey(5, 8, output=broken)
    assert broken.read_bytes() == whole.read_bytes() and len(list(tmp_path.iterdir())) == 2

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(exploring, "survey_rows", interrupted)
        mptalg.survey(5, 9, output=broken)
    assert broken.read_bytes() == whole.read_bytes()
    assert list(mptalg.survey(5, 9, output=broken)) == list(mptalg.survey(5, 9, output=whole))
    assert len(list(tmp_path.iterdir())) == 2


def test_a_survey_in_progress_is_left_alone(tmp_path, monkeypatch):
    path, rows = tmp_path / "s.csv", exploring.survey_rows

    def disturbed(*arguments):
        for row in rows(*arguments):
            yield row
            with pytest.raises(mptalg.MptError, match="another survey"):
                mptalg.survey(3, 8, output=path)

    monkeypatch.setattr(exploring, "survey_rows", disturbed)
    assert len(mptalg.survey(3, np.int64(8), measures="fia", output=path)) == 4


def test_search_keeps_a_model_file(cli, write):
    counts, mine = write("c.csv", "A,B,C\n10,20,30"), write("mine.mpt", "# mine")
    assert cli("search", counts, "-o", mine).status == 2 and mine.read_text() == "# mine"
    cli("search", counts, "-o", mine, "--force")
    assert "rank1" in mptalg.load_all(mine)


def test_search_against_a_naive_ranking():
    trees, rng, close = list(mptalg.enumerate(5)), np.random.default_rng(0), 0
    complexity = [mptalg.nml(tree, 2000, seed=1) for tree in trees]
    for seed in range(SEARCHES):
        source = trees[rng.integers(len(trees))]
        counts = rng.permutation(
            mptalg.simulate(source, rng.uniform(0.1, 0.9, len(source.parameters)), 2000, seed=seed)[
                0
            ]
        )
        orders = list(itertools.permutations(counts))
        score, error = min(
            (c.value - mptalg.fit(tree, orders).log_likelihood.max(), c.error)
            for tree, c in zip(trees, complexity)
        )
        found = mptalg.search(counts)
        assert (found.method, found.tried) == ("exhaustive", 210 * 120)
        assert abs(found.score - score) <= 4 * math.hypot(error, found.candidates[0].error) + 1e-9
        close += mptalg.search(counts, method="local").score <= score + 1
    assert close >= 0.85 * SEARCHES
    assert mptalg.parse(str(found), "rank1") == found.best and "fresh data" in str(found)


@pytest.mark.parametrize("n", [1, 3, 30])
def test_the_margin_by_which_fia_screens_for_nml(n):
    for tree in mptalg.enumerate(5, distinct=True):
        assert mptalg.nml(tree, n).value > mptalg.fia(tree, n).value - 0.5


def test_a_local_search_says_when_its_steps_ran_out():
    counts = [30, 31, 29, 32, 28]
    short = mptalg.search(counts, method="local", steps=1)
    assert not short.converged and "allow more steps" in str(short)
    assert not next(short.rows())["converged"]
    assert mptalg.search(counts[:3], method="local").converged


def test_a_local_search_ties_what_the_data_do_not_separate():
    start = mptalg.parse("{ tree x = a ? X : Y  tree y = b ? X : Y  tree z = c ? X : Y }")
    best = mptalg.search([300, 700, 700, 300, 500, 500], start, steps=20).best
    assert len(best.parameters) == 2 and mptalg.fit(best, [300, 700, 700, 300, 500, 500]).g2[0] == 0


def test_dask_gives_the_local_results_bit_for_bit(sources, ageing, cli):
    distributed = pytest.importorskip("distributed")

    def results(executor):
        return (
            list(mptalg.survey(6, 30, samples=3000, executor=executor)),
            mptalg.nml(sources["m4"], [5, 5, 10], method="exact", executor=executor),
            list(mptalg.bootstrap(*ageing, executor=executor).rows()),
            list(mptalg.search([10, 30, 20, 60], executor=executor).rows()),
        )

    local = results(None)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        assert results(client.get_executor(pure=False)) == local
        command = "survey", "--leaves", 4, "--n", 9, "--json"
        assert cli(*command, "--scheduler", cluster.scheduler_address).out == cli(*command).out

        class Failing(Executor):
            """Ends a worker's process while tasks are under way."""

            executor, submitted = client.get_executor(pure=False), 0

            def submit(self, *arguments):
                self.submitted += 1
                if self.submitted == 30:
                    os.kill(victim, signal.SIGTERM)
                return self.executor.submit(*arguments)

        victim = min(client.run(os.getpid).values())
        assert results(Failing()) == local
        assert victim not in client.run(os.getpid).values()
