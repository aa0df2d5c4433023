"""Whether tests and intervals keep their levels when persons are summed.

`python -m benchmarks.persons [STUDIES [FOLDER]]`. The real groups are read from the folder, and
are skipped if it is absent. All studies of a design go through one call, summed by their number.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np
from scipy.special import ndtr, ndtri

import mptalg
from benchmarks import common
from mptalg.numeric.fit.optimum import Likelihood

FILES = Path(__file__).parent.parent.parent / "shared" / "files"
SOURCES = mptalg.load_all(common.EXAMPLES / "two_high_threshold.mpt")["two4"]
MEANS = {"D": 0.6, "d": 0.5, "g": 0.45, "b": 0.4}
SIZES = 16, 16, 32


class Group(NamedTuple):
    model: str
    where: str
    counts: str
    select: str | None = None


GROUPS = {
    "Arnold et al. (2013)": Group(
        "arnold-2htsm/2htsm.eqn", "D1 = D2 = D3, d1 = d2, g = a", "arnold-2htsm/data_retrieval.csv"
    ),
    "Kuhlmann's sources": Group(
        "kuhlmann-2htsm/2HTSM_Submodel4.eqn", "", "kuhlmann-2htsm/Kuhlmann_dl7.csv", "ExpCond = 1"
    ),
    "Heck's recognition": Group("workshop-2htm/2htm.eqn", "dn = do", "workshop-2htm/2htm.csv"),
}


def summed(model, persons):
    """From an array of studies, persons and categories."""
    studies, size, width = persons.shape
    data = mptalg.read_data(persons.reshape(-1, width), model)
    return attrs.evolve(data, columns={"study": np.arange(studies).repeat(size).tolist()}).by(
        "study"
    )


def between(first, second):
    """Two groups, each with zeros in the trees of the other."""
    return np.block([[first, np.zeros_like(first)], [np.zeros_like(second), second]])


def probabilities(model, means, shape, rng, spread, correlation=0.0, conditions=1):
    """Of persons whose probits are normal. The last axis has the conditions side by side."""
    centre = ndtri([means[name] for name in model.parameters])
    own, each = rng.standard_normal((*shape, 1, len(centre))), (*shape, conditions, len(centre))
    probits = np.sqrt(correlation) * own + np.sqrt(1 - correlation) * rng.standard_normal(each)
    theta = ndtr(centre + spread * probits).reshape(-1, len(centre))
    return Likelihood(model).probabilities(theta).reshape(*shape, -1)


def drawn(model, p, sizes, rng):
    return Likelihood(model).draw(p.reshape(-1, p.shape[-1]), sizes, rng).reshape(p.shape)


def rejections(model, data, nulls, **options):
    """For each null, the percentage of studies that reject it at 5%."""
    rows = mptalg.test(model, data, null=nulls, each=True, **options)
    return 100 * (np.array([row["p"] for row in rows]).reshape(len(nulls), -1) <= 0.05).mean(axis=1)


def coverage(model, data, truth, derive=()):
    """For each name in `truth`, the percentage of intervals that hold its value."""
    limits = mptalg.fit(model, data, derive=derive).intervals
    inside = [(limits[x][:, 0] <= value) & (value <= limits[x][:, 1]) for x, value in truth.items()]
    return 100 * np.mean(inside, axis=1)


def equalities(model):
    """Of each parameter in two conditions, and of all at once."""
    nulls = [f"{name}_1 = {name}_2" for name in model.parameters]
    return [*nulls, ", ".join(nulls)]


def calibration(model, persons, truth, classical=True):
    """The rejections among persons and among trials, and the coverage. `truth` holds twice."""
    both, nulls = model.conditions([1, 2]), equalities(model)
    data = summed(both, persons)
    differences = [f"diff_{name} = {name}_1 - {name}_2" for name in model.parameters]
    values = {f"{name}_1": value for name, value in truth.items()}
    values |= {f"diff_{name}": 0 for name in model.parameters}
    return (
        rejections(both, data, nulls),
        rejections(both, data, nulls, unit="trial") if classical else None,
        coverage(both, data, values, differences),
    )


def real_group(group, folder):
    model = mptalg.load(folder / group.model)
    model = model.where(group.where) if group.where else model
    return model, mptalg.read_data(folder / group.counts, model, select=group.select).counts


def random_splits(model, counts, studies, rng):
    """Half a group is no sample of it, so its parameters are covered by samples of its size."""
    shuffled = counts[rng.random((studies, len(counts))).argsort(axis=1)]
    persons, trials, zeros = calibration(model, between(*np.array_split(shuffled, 2, axis=1)), {})
    samples = summed(model, counts[rng.integers(len(counts), size=(studies, len(counts)))])
    whole = mptalg.fit(model, counts.sum(axis=0)).estimates[0]
    truth = {name: whole[name] for name in model.parameters}
    return persons, trials, np.concatenate([coverage(model, samples, truth), zeros])


def within_persons(size, studies, rng, classical=True):
    """The probits have a standard deviation of 0.6, and correlate at 0.5 between conditions."""
    mean = probabilities(SOURCES, MEANS, (200_000,), rng, 0.6).mean(axis=0)
    best = mptalg.fit(SOURCES, 1000 * mean * np.repeat(SIZES, 3)).estimates[0]
    p = probabilities(SOURCES, MEANS, (studies, size), rng, 0.6, correlation=0.5, conditions=2)
    persons = drawn(SOURCES.conditions([1, 2]), p, SIZES * 2, rng)
    return calibration(SOURCES, persons, {name: best[name] for name in MEANS}, classical)


def power_kept(changes, studies, rng, size=24):
    """Among persons who do not differ: the power among persons, and among trials."""
    groups = (
        drawn(SOURCES, probabilities(SOURCES, means, (studies, size), rng, 0), SIZES, rng)
        for means in (MEANS, MEANS | changes)
    )
    both, null = SOURCES.conditions([1, 2]), ", ".join(f"{x}_1 = {x}_2" for x in changes)
    data = summed(both, between(*groups))
    return [rejections(both, data, [null], unit=unit)[0] for unit in ("person", "trial")]


def _ranges(results):
    return (f"{min(rates):.1f} to {max(rates):.1f}" for rates in results)


if __name__ == "__main__":
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    folder, rng = Path(sys.argv[2]) if len(sys.argv) > 2 else FILES, np.random.default_rng(0)
    common.header("Design", "Rejected, %", "With --unit trial, %", "Covered, %")
    for name, group in GROUPS.items() if folder.exists() else ():
        model, counts = real_group(group, folder)
        found = random_splits(model, counts, studies, rng)
        common.row(f"{name}: halves of {len(counts)} persons", *_ranges(found))
    for size in 10, 20, 50:
        common.row(f"Within {size} persons", *_ranges(within_persons(size, studies, rng)))
    common.header("Change, at 24 equal persons a group", "Power, %", "With --unit trial, %")
    for changes in {"D": 0.66}, {"d": 0.65}, {"D": 0.64, "d": 0.6, "g": 0.5, "b": 0.45}:
        common.row(", ".join(changes), *power_kept(changes, studies, rng))
