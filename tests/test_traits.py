"""Latent-trait fits: references, designs, honest failures, and the command."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import ndtr

import mptalg
from mptalg import MptError, MptWarning, parse, traits
from mptalg.core import work
from tests import naive

PUBLIC = Path(__file__).parents[2] / "shared" / "files"
TEXT = "{ tree old = D ? Hit : (g ? Hit : Miss)  tree new = D ? CR : (g ? FA : CR) }"
MODEL = parse(TEXT)


def simulated(model, probits, trials=60, seed=0):
    rng, p = np.random.default_rng(seed), naive.probabilities(model, ndtr(probits))
    ends = np.cumsum([len(labels) for labels in model.layout.values()])[:-1]
    return np.hstack([rng.multinomial(trials, own) for own in np.split(p, ends, axis=1)])


def table_of(counts, **columns):
    return {**columns, **dict(zip(MODEL.categories, counts.T.tolist()))}


def by_name(rows):
    return {row["parameter"]: row for row in rows}


def covers(row, value):
    return row["interval"][0] < value < row["interval"][1]


PROBITS = np.random.default_rng(1).normal([0.3, -0.2], 0.4, (30, 2))
COUNTS = simulated(MODEL, PROBITS)
public = pytest.mark.skipif(not PUBLIC.exists(), reason="needs the public files")


@public
def test_the_reference_posterior_of_arnold_et_al():
    folder = PUBLIC / "arnold-2htsm"
    model = mptalg.load(folder / "2htsm.eqn").where("D1 = D2 = D3, d1 = d2, g = a")
    result = traits(model, folder / "data_retrieval.csv")
    assert result.converged
    reference = {
        "D1": (0.309, 0.046, 0.498, 0.143),
        "d1": (0.216, 0.184, 3.73, 2.58),
        "a": (0.808, 0.067, 1.172, 0.245),
        "b": (0.526, 0.040, 0.428, 0.091),
    }
    for name, (mean, sd, sigma, sigma_sd) in reference.items():
        row = by_name(result)[model.constraints.meaning(name)]
        assert row["mean"] == pytest.approx(mean, abs=0.1 * sd)
        assert row["sigma"] == pytest.approx(sigma, abs=0.1 * sigma_sd)
        assert row["sd"] == pytest.approx(sd, rel=0.1)


@public
def test_two_groups_as_treebugs_fits_them():
    folder = PUBLIC / "kuhlmann-2htsm"
    model = mptalg.load(folder / "2HTSM_Submodel4.eqn")
    result = traits(model, folder / "Kuhlmann_dl7.csv", predict="D, d, g, b ~ factor(ExpCond)")
    effects = by_name(row for row in result.effects if row["level"] == "1")
    # Φ(μ), σ and the first group's effect. TreeBUGS's own errors are up to 0.05 of the sd.
    reference = {
        "D": (0.3827, 0.2536, 0.5780),
        "d": (0.3428, 0.5695, 0.7366),
        "g": (0.6288, 0.8672, -0.2414),
        "b": (0.4463, 0.6380, -0.2760),
    }
    for name, (mean, sigma, effect) in reference.items():
        row = by_name(result)[name]
        assert row["mean"] == pytest.approx(mean, abs=0.15 * row["sd"])
        assert row["sigma"] == pytest.approx(sigma, abs=0.15 * row["sigma_sd"])
        assert effects[name]["mean"] == pytest.approx(effect, abs=0.2 * effects[name]["sd"])
    assert [row["p"] for row in result.checks] == pytest.approx([0.25, 0.41], abs=0.08)
    assert [row["observed"] for row in result.checks] == pytest.approx([0.158, 13.4], rel=0.1)


def test_slopes_correlations_and_persons_with_unequal_trials():
    rng = np.random.default_rng(2)
    age, shared = rng.uniform(20, 80, 80), rng.normal(0, 0.4, (80, 1))
    probits = shared + rng.normal(0, 0.2, (80, 2)) + np.outer(age - age.mean(), [-0.02, 0])
    counts = simulated(MODEL, probits, rng.integers(100, 400, 80))
    counts[0, 2:], counts[1] = 0, 0
    table = table_of(counts, id=list(range(101, 181)), age=age.tolist())
    result = traits(MODEL, table, predict="D ~ age", derive="miss = 1 - D", draws=600)
    assert result.converged
    assert covers(result.effects[0], -0.02) and result.effects[0]["sd"] < 0.003
    residuals = probits - np.outer(age, [-0.02, 0])
    assert covers(result.correlations[0], np.corrcoef(residuals.T)[0, 1])
    assert result.correlations[0]["sd"] < 0.1
    assert by_name(result)["miss"]["mean"] == pytest.approx(1 - by_name(result)["D"]["mean"])
    own = {row["columns"]["id"]: row for row in result.persons if row["parameter"] == "D"}
    assert 101 in own and 102 not in own
    assert np.mean([covers(row, ndtr(probits[k - 101, 0])) for k, row in own.items()]) > 0.85
    assert min(row["p"] for row in result.checks) > 0.02


def test_groups_between_persons_are_separate_fits():
    other = simulated(MODEL, PROBITS * [2, 1] - [1.2, 0], seed=1)
    table = table_of(np.vstack([COUNTS, other]), group=["young"] * 30 + ["old"] * 30)
    result = traits(MODEL, table, conditions="group", derive="loss = D_young - D_old")
    rows, alone = by_name(result), by_name(traits(MODEL, other))["D"]
    assert rows["D_old"]["mean"] == pytest.approx(alone["mean"], abs=0.1 * alone["sd"])
    assert rows["D_old"]["sigma"] == pytest.approx(alone["sigma"], abs=0.1 * alone["sigma_sd"])
    assert rows["loss"]["interval"][0] > 0
    assert len(result.correlations) == 2 and len(result.persons) == 60 * 2
    shared = traits(MODEL, table, conditions="group", share="g", draws=500)
    pairs = [{row["parameter"], row["with"]} for row in shared.correlations]
    assert pairs == [{"D_young", "g"}, {"D_old", "g"}]


def test_conditions_within_persons_and_a_common_parameter():
    again = simulated(MODEL, PROBITS - [0.5, 0], seed=1)
    table = table_of(np.vstack([COUNTS, again]), id=[*range(30)] * 2, lag=["a"] * 30 + ["b"] * 30)
    result = traits(MODEL, table, conditions="lag", common="g", draws=600)
    assert len(result.data) == 30 and result.correlations[0]["interval"][0] > 0.3
    assert [row["sigma"] is None for row in result] == [False, True, False, True]
    assert len({row["mean"] for row in result.persons if row["parameter"] == "g_a"}) == 1


def test_a_parameter_common_to_all_has_the_beta_posterior():
    (row,) = traits(parse("a ? X : Y"), [[3, 1], [4, 2]], common="a")
    assert (row["mean"], row["sd"]) == pytest.approx((8 / 12, (32 / 144 / 13) ** 0.5), abs=0.008)


def test_every_person_keeps_an_order():
    result = traits(MODEL.where("g < D"), COUNTS, derive="gap = D - g", draws=300)
    assert {*by_name(result)} - {"D_rel", "g_rel"} == {"D", "g", "gap"}
    assert min(row["interval"][0] for row in result.persons if row["parameter"] == "gap") >= 0


def test_the_checks_find_a_model_that_is_wrong():
    biased = traits(MODEL.where("g = 1/2"), COUNTS, draws=300)
    assert biased.checks[0]["p"] < 0.01
    centred = simulated(MODEL, PROBITS * [1, 2])
    alike = traits(MODEL, centred, common="g", draws=300)
    assert alike.checks[0]["p"] > 0.05 and alike.checks[1]["p"] < 0.01


@pytest.mark.filterwarnings("ignore::mptalg.MptWarning")
def test_what_only_the_prior_determines_is_marked():
    model = parse("{ tree s = a ? (b ? X : Y) : Y  tree t = c ? X : Y  tree u = d ? X : Y }")
    counts = simulated(model, np.zeros((8, 4)), 10) * [1, 1, 1, 1, 0, 0]
    rows = by_name(traits(model, counts, derive="e = c - d", draws=300, budget=0.1))
    assert [row["prior_only"] for row in rows.values()] == [True, True, False, True, False]
    assert "trade off" in rows["a"]["notes"][0] and "no counts" in rows["d"]["notes"][0]
    assert "through `d`" in rows["e"]["notes"][0]


def test_chains_on_different_twins_are_marked():
    model = parse("a ? (a ? X : Y) : (a ? Y : X)")
    counts = simulated(model, PROBITS[:, :1] / 4 + 1, 400)
    with pytest.warns(MptWarning) as caught:
        result = traits(model, counts, draws=300, budget=2)
    assert not result.converged and "different twins" in str(caught[0].message)
    assert next(iter(result))["notes"] == ["the chains sit on different twins"]


def test_sampling_goes_on_until_it_converges():
    result = traits(MODEL, COUNTS[:5], draws=100)
    assert result.converged and result.draws > 400
    assert all(row["ess"] > 400 and row["r_hat"] < 1.01 for row in result)


def test_divergences_lead_to_smaller_steps(monkeypatch):
    from mptalg.inference.traits import convergence

    monkeypatch.setattr(convergence, "_ACCEPTANCES", (0.2,))
    with pytest.warns(MptWarning) as caught:
        rough = traits(MODEL, COUNTS[:3], draws=1000, budget=0.01)
    assert any("divergences" in str(warning.message) for warning in caught)
    monkeypatch.setattr(convergence, "_ACCEPTANCES", (0.2, 0.95))
    assert traits(MODEL, COUNTS[:3], draws=1000).divergences < rough.divergences / 20


def test_the_seed_alone_decides(monkeypatch):
    results = []
    for threads, seed in ("1", 0), ("3", 0), ("1", 1):
        monkeypatch.setenv("MPTALG_THREADS", threads)
        results.append(traits(MODEL, COUNTS, draws=400, seed=seed))
    assert list(results[0]) == list(results[1]) != list(results[2])
    posterior = results[0].to_arviz().posterior
    for row in results[0]:
        assert posterior["mean"].sel(parameter=row["parameter"]).mean() == pytest.approx(
            row["mean"]
        )
        assert posterior.sigma.sel(parameter=row["parameter"]).mean() == pytest.approx(row["sigma"])


def test_ctrl_c_stops_the_chains():
    seen = []

    def interrupt(task, done, total):
        if task.startswith("Sampling") and done:
            seen.append(done / total)
            raise KeyboardInterrupt

    with work.listening(interrupt), pytest.raises(KeyboardInterrupt):
        traits(MODEL, COUNTS, draws=500_000)
    assert seen[0] < 0.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predict": "D ~ agee"}, "no column `agee`"),
        ({"predict": "D"}, "cannot read --predict"),
        ({"predict": "d ~ age"}, "`d`, which is not a free parameter"),
        ({"predict": "D ~ age + months"}, "cannot be told apart"),
        ({"predict": "D ~ site"}, "do not differ"),
        ({"predict": "D ~ gap"}, "has no value in the column `gap`"),
        ({"predict": "D ~ typo"}, "also the text `3o`"),
        ({"common": "x"}, "--common names `x`"),
        ({"pool": True}, "each person's counts"),
        ({"select": "age = 20"}, "two or more persons"),
        ({"draws": 5}, "at least 100 draws"),
        ({"draws": 10**9}, "past the limit"),
        ({"budget": 0}, "above 0"),
    ],
)
def test_refusals(write, options, message):
    rows = (f"{20 + k},{12 * k},A,{k or ''},{k or '3o'},5,3,6,{k}" for k in range(4))
    path = write("d.csv", "\n".join(["age,months,site,gap,typo,Hit,Miss,CR,FA", *rows]))
    with pytest.raises(MptError, match=message):
        traits(MODEL, path, **options)


def test_counts_that_cannot_be():
    with pytest.raises(MptError, match="whole numbers"):
        traits(MODEL, COUNTS / 7)
    with pytest.raises(MptError, match=r"`new\.FA`, which the model makes impossible"):
        traits(MODEL.where("g = 0"), COUNTS)


@pytest.fixture
def files(write):
    rows = (f"{k},{k % 2},{','.join(map(str, row))}" for k, row in enumerate(COUNTS))
    return write("m.mpt", TEXT), write("d.csv", "\n".join(["id,arm,Hit,Miss,CR,FA", *rows]))


def test_the_command(cli, files, tmp_path):
    figure, out = tmp_path / "traits.svg", tmp_path / "traits.csv"
    run = cli("traits", *files, "--predict", "D ~ arm", "--draws", 400, "--plot", figure)
    assert run.status == 0 and "factor(arm)" in run.err and "persons" in figure.read_text()
    assert all(word in run.out for word in ("converged", "Effects", "Correlations", "T2"))
    run = cli("traits", *files, "--draws", 400, "--json", "-o", out)
    assert run.rows[0]["mean"] == next(iter(traits(MODEL, COUNTS, draws=400)))["mean"]
    assert "mean,sd,low,high,sigma" in out.read_text()
    tied = "--conditions", "arm", "--where", "g_0 = g_1"
    run = cli("traits", *files, *tied, "--rows", "persons", "--json", "--draws", 400)
    assert len(run.rows) == 2 * len(COUNTS)


def test_a_spent_budget_is_status_1(cli, files):
    run = cli("traits", *files, "--budget", 0.001, "--json")
    assert run.status == 1 and not run.rows[0]["converged"] and "not converged" in run.err


def test_without_the_extra(files):
    code = f"""if True:
        import runpy, sys
        sys.modules["nutpie"] = sys.modules["arviz"] = None
        sys.argv[1:] = ["traits", *{list(map(str, files))!r}]
        runpy.run_module("mptalg", run_name="__main__")
    """
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.returncode == 2 and "pip install 'mptalg[bayes]'" in run.stderr
