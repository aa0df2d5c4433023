"""Latent traits: `FOLDER` beside TreeBUGS on public data; `growth`; or `coverage`."""

import ctypes
import os
import resource
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy.special import ndtr
from scipy.stats import wishart

import mptalg
from benchmarks.common import EXAMPLES, FOLDER, geometric_mean, header, row, timed

STUDIES = {
    "Arnold et al., retrieval": (
        "arnold-2htsm/2htsm.eqn",
        "arnold-2htsm/data_retrieval.csv",
        ["D1=D2=D3", "d1=d2", "g=a"],
    ),
    "Kuhlmann": ("kuhlmann-2htsm/2HTSM_Submodel4.eqn", "kuhlmann-2htsm/Kuhlmann_dl7.csv", []),
    "2HTM, within persons": (
        "workshop-2htm-within/2htm_within.eqn",
        "workshop-2htm-within/2htm_within.csv",
        [],
    ),
}
RECOGNITION = "{ tree old = D ? Hit : (g ? Hit : Miss)  tree new = D ? CR : (g ? FA : CR) }"
PR_SET_CHILD_SUBREAPER = 36


def child_seconds(*command):
    """The CPU seconds of a process and of all its descendants, which R does not wait for."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(list(map(str, command)), check=True, capture_output=True, cwd=FOLDER)
    try:
        while True:
            os.wait()
    except ChildProcessError:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def least_ess(draws):
    """Of an array by chain, draw and quantity."""
    import arviz

    return min(float(arviz.ess(x)) for x in np.moveaxis(draws, -1, 0))


def beside_treebugs(folder):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    mptalg.traits(mptalg.parse(RECOGNITION), [[8, 2, 7, 3], [6, 4, 9, 1], [7, 3, 6, 4]])
    library = "suppressMessages(library(TreeBUGS)); set.seed(1)"
    loading, ratios = child_seconds("Rscript", "-e", library), []
    header(
        *("Data", "Persons", "TreeBUGS CPU s", "its least ESS", "mptalg CPU s", "its least ESS"),
        *("Ratio", "Process: mptalg CPU s", "Ratio of processes"),
    )
    for name, (equations, data, restrictions) in STUDIES.items():
        equations, data = folder / equations, folder / data
        (model,) = mptalg.load_all(equations, where=restrictions).values()
        result, cpu, _ = timed(lambda: mptalg.traits(model, data))  # noqa: B023
        assert result.converged
        posterior = result.to_arviz().posterior
        ours = least_ess(np.concatenate([posterior["mean"], posterior["sigma"]], axis=-1))
        where = [f"--where={text}" for text in restrictions]
        whole = child_seconds(sys.executable, "-m", "mptalg", "traits", equations, data, *where)
        labels = ",".join(label for _, label in model.cells)
        np.savetxt(FOLDER / "y.csv", result.data.counts, "%d", ",", header=labels, comments="")
        given = f", list({', '.join(map(repr, restrictions))})" if restrictions else ""
        code = (
            f'{library}; chains <- traitMPT("{equations}", "y.csv"{given})$runjags$mcmc; '
            'x <- as.matrix(chains); x <- x[, grep("^(mean|sigma)", colnames(x))]; '
            'write.table(x, "draws.txt", row.names=FALSE, col.names=FALSE)'
        )
        peer = child_seconds("Rscript", "-e", code)
        draws = np.loadtxt(FOLDER / "draws.txt")
        theirs = least_ess(draws.reshape(3, -1, 2 * len(model.parameters)))
        ratios.append(ours / cpu / (theirs / (peer - loading)))
        figures = peer - loading, theirs, cpu, ours, ratios[-1], whole
        row(name, len(result.data), *figures, ours / whole / (theirs / peer))
    print(f"\nGeometric mean: {geometric_mean(ratios):.0f}")


def simulated(model, probits, trials, rng):
    seeds = rng.integers(2**31, size=len(probits)).tolist()
    rows = zip(ndtr(probits).tolist(), seeds)
    return np.vstack([mptalg.simulate(model, theta, trials, seed=seed) for theta, seed in rows])


def growth():
    model, rng = mptalg.load(EXAMPLES / "source_monitoring.mpt", "m4"), np.random.default_rng(0)
    counts = simulated(model, rng.normal(0.2, 0.6, (1000, len(model.parameters))), 50, rng)
    mptalg.traits(model, counts[:10])
    header("Persons", "CPU s", "Least ESS", "Converged", "Peak MB")
    for persons in 100, 1000:
        result, cpu, _ = timed(lambda: mptalg.traits(model, counts[:persons]))  # noqa: B023
        assert len(result.persons) == persons * len(model.parameters)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        row(persons, cpu, min(x["ess"] for x in result), str(result.converged), peak)


def coverage(studies=200, persons=15, trials=30):
    """How often 90% intervals hold the values that were drawn from the default prior."""
    model, rng = mptalg.parse(RECOGNITION), np.random.default_rng(0)
    size, hits, converged = len(model.parameters), [], 0
    for seed in range(studies):
        mu, xi = rng.normal(size=size), rng.uniform(0, 10, size)
        covariance = np.linalg.inv(wishart.rvs(size + 1, np.eye(size), random_state=rng))
        covariance *= np.outer(xi, xi)
        counts = simulated(model, rng.multivariate_normal(mu, covariance, persons), trials, rng)
        with warnings.catch_warnings(action="ignore"):
            result = mptalg.traits(model, counts, draws=400, budget=1, seed=seed)
        posterior = result.to_arviz().posterior
        draws = np.concatenate([posterior["mu"], posterior["sigma"]], axis=-1)
        low, high = np.quantile(draws, [0.05, 0.95], axis=(0, 1))
        truth = np.concatenate([mu, np.sqrt(np.diag(covariance))])
        hits.append((low < truth) & (truth < high))
        converged += result.converged
    header("Studies", "Converged", *(f"{x} {y}" for x in ("mean", "σ") for y in model.parameters))
    row(studies, converged, *np.mean(hits, axis=0))


if __name__ == "__main__":
    job = {"growth": growth, "coverage": coverage}.get(sys.argv[1])
    job() if job else beside_treebugs(Path(sys.argv[1]).resolve())
