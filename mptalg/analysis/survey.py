"""How well each tree of a space fits many data sets (after Abels, 2019)."""

from __future__ import annotations

import functools
import hashlib
import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import attrs
import numpy as np

from mptalg.algebra.canonical import canonical_nodes
from mptalg.algebra.enumeration import Space
from mptalg.analysis import complexity
from mptalg.core import limits, work
from mptalg.core.arrays import Floats
from mptalg.core.checks import check_samples, generator
from mptalg.core.model import MAIN, Model, single
from mptalg.core.results import Row
from mptalg.core.tree import Fork, Nodes, Tree, subtree_ends
from mptalg.errors import MptError, UnavailableError, plural
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.numeric.nml import data_sets

# All count vectors are used while they fit in memory, and their fits take a few minutes.
_MOST_VECTORS, _MOST_FITS = 10**6, 10**9
# How much slower a fit is without a closed form.
_SEARCHED_FIT = 50
# They give a mean log-likelihood an error of about 3% of its spread.
_DEFAULT_SAMPLES = 1000
# Trees with closed forms are so quick that a worker needs several at a time.
_QUICK_BATCH = 32
# Nominal seconds for one complexity among thousands. An exact C_NML must be nearly free.
_FIA_BUDGET, _NML_BUDGET, _EXACT_SHARE = 5, 10, 0.01


class _Job(NamedTuple):
    """What a worker needs. It makes the data sets itself, unless they are the user's."""

    width: int
    size: int
    samples: int | None
    seed: int
    counts: Floats | None
    measures: tuple[str, ...]


@attrs.frozen(eq=False)
class Survey:
    space: Space
    job: _Job

    @classmethod
    def of(
        cls,
        space: Space,
        n: int | None,
        samples: int | None,
        counts: Floats | None,
        measures: Sequence[str],
        seed: int,
    ) -> Survey:
        generator(seed)
        measures = complexity.checked_measures(measures)
        if (n is None) == (counts is None):
            raise MptError("a survey needs either a sample size or data")
        if counts is not None:
            if samples is not None:
                raise MptError("a survey is over either your data or random samples, not both")
            if counts.shape[1] != space.width:
                raise MptError(
                    f"the data have {plural(counts.shape[1], 'category', 'categories')}, "
                    f"but these trees have {space.width}"
                )
            totals = counts.sum(axis=1)
            if measures and (totals != round(totals[0])).any():
                raise MptError(
                    "complexities need the same whole sample size in every row of the data"
                )
            return cls(space, _Job(space.width, round(totals[0]), None, seed, counts, measures))
        if not isinstance(n, int | np.integer) or not 0 < n <= limits.SAMPLE_SIZE.most:
            raise MptError(f"the sample size must be a whole number from 1 up, not {n}")
        n = int(n)
        vectors = data_sets.count([n], [space.width])
        fits = vectors * space.count * (1 if space.width == space.leaves else _SEARCHED_FIT)
        if samples is None and (vectors > _MOST_VECTORS or fits > _MOST_FITS):
            samples = _DEFAULT_SAMPLES
        if samples is not None:
            check_samples(samples)
        return cls(space, _Job(space.width, n, samples, seed, None, measures))

    @property
    def exhaustive(self) -> bool:
        return self.job.samples is None and self.job.counts is None

    def description(self) -> str:
        job = self.job
        if job.counts is not None:
            return f"the {plural(len(job.counts), 'data set')} given"
        if job.samples:
            return f"{plural(job.samples, 'random count vector')} of size {job.size}"
        return f"all {data_sets.count([job.size], [job.width]):,} count vectors of size {job.size}"

    def settings(self) -> str:
        """Equal for surveys with equal results."""
        counts = self.job.counts
        digest = counts is not None and hashlib.sha256(counts.tobytes()).hexdigest()
        return f"{self.space}\n{self.job._replace(counts=None)}\n{digest}\n"

    def results(
        self, skip: int = 0, executor: Executor | None = None
    ) -> Iterator[tuple[Nodes, Row]]:
        """Each tree with its figures. Equivalent trees are fitted once."""
        trees = itertools.islice(self.space, skip, None)
        known: dict[Nodes, Row | None] = {}
        waiting: deque[list[tuple[Nodes, Nodes]]] = deque()
        size = 1 if self.job.measures or self.space.width < self.space.leaves else _QUICK_BATCH

        def chunks() -> Iterator[list[Nodes]]:
            while batch := list(itertools.islice(trees, size)):
                # Renaming categories changes the fit to one data set, but not the mean over all.
                forms = [
                    canonical_nodes([nodes], keep_labels=not self.exhaustive)[0] for nodes in batch
                ]
                waiting.append(list(zip(batch, forms)))
                new = [form for form in dict.fromkeys(forms) if form not in known]
                known.update(dict.fromkeys(new))
                yield new

        total = None if self.space.distinct else -(-(self.space.count - skip) // size)
        for found in work.spread(
            functools.partial(_measure, self.job), chunks(), "Surveying", total, executor
        ):
            known.update(found)
            for nodes, form in waiting.popleft():
                yield nodes, {**_shape(nodes), **(known[form] or {})}


def _shape(nodes: Nodes) -> Row:
    tree, ends = Tree(MAIN, nodes), subtree_ends(nodes)
    forks = [i for i, node in enumerate(nodes) if isinstance(node, Fork)]
    return {
        "parameters": len(tree.parameters),
        "depth": tree.depth,
        "balanced": tree.depth == math.ceil(math.log2(tree.size)),
        # Colless's index: the difference in leaves between the two arms, summed over the forks.
        "imbalance": sum(abs(2 * ends[i + 1] - ends[i] - i - 1) // 2 for i in forks),
    }


@functools.lru_cache(maxsize=1)
def count_vectors(width: int, size: int, samples: int | None, seed: int) -> Floats:
    """All of them, or a sample in which each is equally likely, so both estimate one mean."""
    if samples is None:
        return data_sets.numbered([size], [width], np.arange(data_sets.count([size], [width])))
    rng = np.random.default_rng(seed)
    return rng.multinomial(size, rng.dirichlet(np.ones(width), samples)).astype(np.float64)


def _measure(job: _Job, forms: Sequence[Nodes]) -> dict[Nodes, Row]:
    counts = job.counts
    if counts is None:
        counts = count_vectors(job.width, job.size, job.samples, job.seed)
    labels = tuple(str(j + 1) for j in range(job.width))
    found: dict[Nodes, Row] = {}
    coefficient = None
    for form in forms:
        likelihood = Likelihood(Model((Tree(MAIN, form),), labels))
        coefficient = likelihood.log_coefficient(counts) if coefficient is None else coefficient
        values = likelihood.maximise(counts).kernel + coefficient
        error = _standard_error(values) if job.samples else 0.0
        found[form] = {"mean_log_likelihood": float(values.mean()), "error": error}
        for measure in job.measures:
            value, error = class_complexity(
                measure, single(canonical_nodes([form], False)[0]), (job.size,), job.seed
            )
            found[form] |= {measure: value, f"{measure}_error": error}
    return found


def _standard_error(values: Floats) -> float:
    """NaN, which a table shows as missing, for a single value."""
    return float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else math.nan


@functools.lru_cache(maxsize=4096)
def class_complexity(
    measure: str, model: Model, sizes: tuple[float, ...], seed: int
) -> tuple[float, float]:
    """The value and its error, or NaNs. Cached, for canonical forms that come up again."""
    try:
        if measure == "fia":
            found = complexity.fia(model, sizes, seed=seed, budget=_FIA_BUDGET)
        else:
            found = complexity.nml(
                model, sizes, seed=seed, budget=_NML_BUDGET, exact_share=_EXACT_SHARE
            )
    except UnavailableError:
        return math.nan, math.nan
    return found.value, found.error
