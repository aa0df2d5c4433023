"""The structures that NML or FIA prefers for given counts."""

from __future__ import annotations

import functools
import heapq
import itertools
import math
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from mptalg.algebra.canonical import canonical
from mptalg.algebra.enumeration import Space
from mptalg.algebra.moves import neighbours, with_trees
from mptalg.algebra.recover import recovered
from mptalg.analysis.survey import class_complexity
from mptalg.core import work
from mptalg.core.arrays import Floats
from mptalg.core.model import MAIN, Model, single
from mptalg.core.tree import Nodes, Tree, relabel
from mptalg.errors import LimitError, MptError
from mptalg.numeric.fit.optimum import Likelihood

EXHAUSTIVE_UP_TO, MOST_EXHAUSTIVE = 6, 7
_BATCH = 4
_MARGIN = 1.0


class Candidate(NamedTuple):
    model: Model
    log_likelihood: float
    complexity: float
    error: float
    prediction: tuple[float, ...]
    """Its fitted probabilities, rounded. Candidates that share them and their size are repeats."""

    @property
    def score(self) -> float:
        return self.complexity - self.log_likelihood


class Found(NamedTuple):
    ranking: list[Candidate]
    tried: int


def _fitted(model: Model, counts: Floats) -> tuple[Floats, Floats]:
    likelihood = Likelihood(model)
    best = likelihood.maximise(counts)
    value = best.kernel + likelihood.log_coefficient(counts[:1])
    return np.where((counts * ~likelihood.possible).any(axis=1), -np.inf, value), best.theta


def _candidates(counts: Floats, models: Sequence[Model]) -> list[Candidate]:
    found = []
    for model in models:
        value, theta = _fitted(model, counts[None])
        prediction = Likelihood(model).probabilities(theta)[0].round(6)
        found.append(
            Candidate(model, float(value[0]), math.nan, math.nan, tuple(prediction.tolist()))
        )
    return found


def _form(model: Model, keep_labels: bool) -> Model:
    return model if model.constraints else canonical(model, keep_labels)


def _scored(criterion: str, counts: Floats, seed: int, candidate: Candidate) -> Candidate:
    sizes = tuple(Likelihood(candidate.model).totals(counts[None])[0].tolist())
    value, error = class_complexity(criterion, _form(candidate.model, False), sizes, seed)
    return candidate._replace(complexity=value, error=error)


def _ranking(candidates: Iterable[Candidate], top: int) -> list[Candidate]:
    distinct: dict[object, Candidate] = {}
    for candidate in sorted(
        (c for c in candidates if math.isfinite(c.score)), key=lambda c: c.score
    ):
        distinct.setdefault((len(candidate.model.parameters), candidate.prediction), candidate)
    return list(distinct.values())[:top]


def _best_labellings(
    counts: Floats, labels: Sequence[str], top: int, forms: Sequence[Nodes]
) -> list[Candidate]:
    """Permuting the counts fits all labellings of a tree at once."""
    orders = np.array(list(itertools.permutations(range(len(labels)))))
    models = []
    for form in forms:
        values, _ = _fitted(single(form), counts[orders])
        for k in np.unique(-values.round(8), return_index=True)[1][:top]:
            names = {str(j + 1): labels[source] for j, source in enumerate(orders[k])}
            models.append(Model((Tree(MAIN, relabel(form, names.__getitem__)),), tuple(labels)))
    return _candidates(counts, models)


def exhaustive(
    labels: Sequence[str],
    counts: Floats,
    criterion: str,
    top: int,
    seed: int,
    executor: Executor | None,
) -> Found:
    """Every binary tree with one leaf for each category, with any ties."""
    if len(labels) > MOST_EXHAUSTIVE:
        raise LimitError(
            f"an exhaustive search is limited to {MOST_EXHAUSTIVE} categories",
            help="use the local search",
        )
    space = Space(len(labels), distinct=True)
    forms = list(space)
    chunks = [forms[rows] for rows in work.slices(len(forms), 8)]
    job = functools.partial(_best_labellings, counts, labels, top)
    fitted = [
        c
        for found in work.spread(job, chunks, "Fitting all trees", len(chunks), executor)
        for c in found
    ]
    # C_FIA is quick, and C_NML of these trees is never far below it. So most need no C_NML.
    hopes = [_scored("fia", counts, seed, candidate) for candidate in fitted]
    hopes.sort(key=lambda candidate: candidate.score)
    score = functools.partial(_scored, criterion, counts, seed)
    ranking: list[Candidate] = []
    for rows in work.slices(len(hopes), _BATCH):
        if len(ranking) == top and hopes[rows.start].score - _MARGIN > ranking[-1].score:
            break
        ranking = _ranking(
            [*ranking, *work.spread(score, hopes[rows], "Scoring", None, executor)], top
        )
    return Found(ranking, space.count * math.factorial(len(labels)))


def local(
    start: Model,
    counts: Floats,
    criterion: str,
    top: int,
    steps: int,
    seed: int,
    executor: Executor | None,
) -> Found:
    """Best-first search, which ends after `steps` expansions in a row without a better model.

    Neighbours wait with a guess at their complexity, and get the real one when their turn comes.
    """
    trees = [recovered(tree) for tree in start.resolved]
    if not all(tree.is_binary for tree in trees):
        raise MptError("a local search rearranges binary trees, and these equations are not one")
    start = with_trees(start, trees)
    fit, score = (
        functools.partial(_candidates, counts),
        functools.partial(_scored, criterion, counts, seed),
    )
    per_parameter = max(math.log(counts.sum() / len(trees) + 1) / 2 - 0.5, 0.1)
    seen, ticket = {_form(start, True)}, itertools.count()
    queue = [(0.0, next(ticket), fit([start])[0])]
    scored: list[Candidate] = []
    best, idle = math.inf, 0
    while queue and idle < steps:
        work.report(f"Searching: {len(seen):,} tried", idle, steps)
        if math.isnan(queue[0][2].error):
            waiting = [heapq.heappop(queue)[2]]
            while (
                queue
                and len(waiting) < _BATCH
                and math.isnan(queue[0][2].error)
                and queue[0][0] < best + 5
            ):
                waiting.append(heapq.heappop(queue)[2])
            for candidate in work.spread(score, waiting, "Scoring", None, executor):
                if math.isnan(candidate.score) and not scored:
                    # A start without a complexity still has neighbours.
                    candidate = candidate._replace(complexity=1e9, error=0.0)
                if not math.isnan(candidate.score):
                    scored.append(candidate)
                    heapq.heappush(queue, (candidate.score, next(ticket), candidate))
            idle += 1
            continue
        parent = heapq.heappop(queue)[2]
        best, idle = min(best, parent.score), 0 if parent.score < best - 0.05 else idle
        forms = {_form(model, True): model for model in neighbours(parent.model)}
        new = [model for form, model in forms.items() if form not in seen]
        seen.update(forms)
        chunks = [new[rows] for rows in work.slices(len(new), 64)]
        for candidate in itertools.chain.from_iterable(
            work.spread(fit, chunks, "Fitting neighbours", None, executor)
        ):
            change = len(candidate.model.parameters) - len(parent.model.parameters)
            guess = min(parent.complexity, 1e3) + change * per_parameter - candidate.log_likelihood
            heapq.heappush(queue, (guess, next(ticket), candidate))
    return Found(_ranking((c for c in scored if c.complexity < 1e9), top), len(seen))
