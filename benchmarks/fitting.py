"""Fitting, C_NML, the bootstrap, the survey and `compare`, beside MPTinR.

The argument is a folder with the public files named in PUBLIC; docs/performance.md has sources.
"""

import functools
import sys
from pathlib import Path

import numpy as np

import mptalg
from benchmarks import common
from benchmarks.models import SOURCES, STUDY

BROEDER = "broeder-2htm/5points.2htm.model", "broeder-2htm/broeder.csv"
ORDER = "G1 < G2 < G3 < G4 < G5"
PUBLIC = [
    ("Bröder and Schütz", *BROEDER, ""),
    ("the same, ordered G", *BROEDER, ORDER),
    (
        "Arnold et al.",
        "arnold-2htsm/2htsm.eqn",
        "arnold-2htsm/data_both.csv",
        "D1 = D2 = D3, d1 = d2, g = a",
    ),
    ("Kuhlmann", "kuhlmann-2htsm/2HTSM_Submodel4.eqn", "kuhlmann-2htsm/Kuhlmann_dl7.csv", ""),
    (
        "2HTM workshop",
        "workshop-2htm-within/2htm_within.eqn",
        "workshop-2htm-within/2htm_within.csv",
        "",
    ),
    (
        "Klauer, Stahl and Erdfelder",
        "wason-inference-guessing/inference-guessing.txt",
        "wason-inference-guessing/klauer-stahl-erdfelder-2007.csv",
        "",
    ),
]


def fit_and_report(model, counts):
    fits = mptalg.fit(model, counts)
    return fits.g2, fits.estimates, fits.p


def fit_from_files(model_path, where, data_path):
    return fit_and_report(mptalg.load(model_path).where(where), data_path)


def one_round(model_path, where, data_path):
    """The CPU seconds of MPTinR, of mptalg, and of mptalg from the files; and G² from both."""
    from_files = functools.partial(fit_from_files, model_path, where, data_path)
    from_files()
    # Each repeat gets a model of its own, so that nothing derived from it is cached.
    fresh = [mptalg.load(model_path).where(where) for _ in range(22)]
    counts = mptalg.read_data(data_path, fresh[0]).counts
    seconds, theirs = common.peer_fits(fresh[0], counts)
    (g2, _, _), cpu, _ = common.timed(lambda: fit_and_report(fresh.pop(), counts), 21)
    return (seconds, cpu, common.timed(from_files, 21)[1]), theirs, g2


def fitting(folder):
    common.header(
        "Data",
        "Rows",
        "MPTinR CPU s",
        "mptalg CPU ms",
        "Ratio",
        "With reading the files",
        "Ratio",
        "G²: MPTinR",
        "mptalg",
    )
    for name, model_file, data_file, where in PUBLIC:
        rounds = [one_round(folder / model_file, where, folder / data_file) for _ in range(5)]
        seconds, cpu, whole = np.median([times for times, _, _ in rounds], axis=0)
        _, theirs, g2 = rounds[0]
        if (g2 > theirs + 1e-5).any():
            sys.exit(f"{name}: MPTinR found a better fit")
        sums = f"{theirs.sum():.3f}", f"{g2.sum():.3f}"
        common.row(
            name,
            len(g2),
            seconds,
            1e3 * cpu,
            seconds / cpu,
            1e3 * whole,
            seconds / whole,
            *sums,
        )


def seconds_per_fit(model, n, rows=100):
    at = dict.fromkeys(model.parameters, 0.5)
    return common.peer_fits(model, mptalg.simulate(model, at, n, rows))[0] / rows


def many_fits(folder):
    common.header("Job", "MPTinR CPU s", "mptalg CPU s", "wall s", "Ratio")

    def report(job, baseline, function):
        result, cpu, wall = common.timed(function)
        common.row(job, baseline, cpu, wall, baseline / cpu)
        return result

    small = [10, 10, 20]
    mptalg.nml(SOURCES["m4"], small, method="estimate")
    baseline = 1_006_236 * seconds_per_fit(SOURCES["m4"], small)
    exact = report(
        "Exact C_NML, 1HTM-4 at 10/10/20",
        baseline,
        lambda: mptalg.nml(SOURCES["m4"], small, method="exact"),
    )
    if abs(exact.value - 5.80949082) > 1e-7:
        sys.exit(f"{exact} misses the reference")
    for name in "m4", "m5a", "m5b", "m5c", "m6b", "m6c":
        baseline = 100 * seconds_per_fit(SOURCES[name], STUDY)
        report(
            f"C_NML to 0.01, 1HTM-{name[1:]}, against 100 fits",
            baseline,
            functools.partial(mptalg.nml, SOURCES[name], STUDY),
        )

    model = mptalg.load(folder / BROEDER[0])
    pooled = mptalg.fit(model, folder / BROEDER[1], pool=True)
    samples = mptalg.simulate(model, pooled.estimates[0], pooled.n[0], 1000)
    report(
        "1,000 bootstrap fits, Bröder and Schütz",
        common.peer_fits(model, samples)[0],
        lambda: mptalg.bootstrap(model, pooled.counts),
    )

    rng, trees = np.random.default_rng(1), list(mptalg.enumerate(5))
    counts = rng.multinomial(100, rng.dirichlet(np.ones(5), 150))
    # MPTinR fails on models with one parameter, so the sample starts after them.
    sample = [tree for tree in trees if len(tree.parameters) > 1][::14]
    baseline = len(trees) * np.mean([common.peer_fits(tree, counts)[0] for tree in sample])
    mptalg.survey(4, counts=counts[:, :4])
    report("Survey, 210 trees by 150 data sets", baseline, lambda: mptalg.survey(5, counts=counts))


def comparison(folder):
    base = mptalg.load(folder / BROEDER[0])
    models = [base.where(tie, order) for tie in ("", "Dn = Do", "Dn = 0") for order in ("", ORDER)]
    mptalg.save(
        {f"m{k}": model for k, model in enumerate(models)}, file := common.FOLDER / "six.mpt"
    )
    counts = mptalg.read_data(folder / BROEDER[1], base).counts
    calls = (f"fit.mpt({common.r_arguments(model, counts)}, fia=200000)" for model in models)
    fits = "".join(f"m{k} <- {call}; " for k, call in enumerate(calls))
    theirs = common.process(
        *common.r_command(f"{fits}select.mpt(list(m0, m1, m2, m3, m4, m5))"), repeats=1
    )
    common.header("Six models, 40 persons, whole process", "MPTinR s", "mptalg s", "Ratio")
    for name, options in ("by FIA", ["--criterion", "fia"]), ("the default, with NML too", []):
        ours = common.process(
            sys.executable, "-m", "mptalg", "compare", file, "--data", folder / BROEDER[1], *options
        )
        common.row(name, theirs, ours, theirs / ours)


if __name__ == "__main__":
    for part in fitting, many_fits, comparison:
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(Path(sys.argv[1]))
