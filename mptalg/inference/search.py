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
from mptalg.errors import LimitError, MptError, plural
from mptalg.numeric.fit.optimum import Likelihood, Optimum

EXHAUSTIVE_UP_TO, MOST_EXHAUSTIVE = 6, 7
# Complexities that are computed at once. More would keep more workers busy, but waste more.
_BATCH = 4
# Trees whose labellings, and neighbours that, are fitted in one job.
_FORMS_EACH, _NEIGHBOURS_EACH = 8, 64
# Nats by which a complexity may lie below its stand-in: C_FIA for C_NML, or a neighbour's guess.
_MARGIN = 1.0
# A guess this many nats behind the best is not worth a place in a batch.
_HOPELESS = 5.0
# A gain below this many nats is within the errors of two complexities, and so no progress.
_PROGRESS = 0.05
# A parameter is guessed to cost at least this many nats.
_LEAST_COST = 0.1
# Expected counts are told apart to this many decimals of their root, which has the error 1/2.
_DECIMALS = 3
# Log-likelihoods that agree to this share of the sample size are one fit.
_SAME_FIT = 1e-11


class _Fitted(NamedTuple):
    model: Model
    log_likelihood: float
    prediction: tuple[float, ...]
    converged: bool


class Candidate(NamedTuple):
    model: Model
    log_likelihood: float
    complexity: float
    error: float
    prediction: tuple[float, ...]
    """Roots of its expected counts, rounded. Candidates alike in them and in size are repeats."""
    converged: bool
    """Whether its fit did."""

    @property
    def score(self) -> float:
        return self.complexity - self.log_likelihood


class Found(NamedTuple):
    ranking: list[Candidate]
    tried: int
    doubts: tuple[str, ...]
    """Why a better structure may have been within the search's reach. Empty if it converged."""


def _maximised(likelihood: Likelihood, counts: Floats) -> tuple[Floats, Optimum]:
    """The rows are permutations of each other."""
    best = likelihood.maximise(counts)
    value = best.kernel + likelihood.log_coefficient(counts[:1])
    return np.where((counts * ~likelihood.possible).any(axis=1), -np.inf, value), best


def _fitted(counts: Floats, models: Sequence[Model]) -> list[_Fitted]:
    found = []
    for model in models:
        value, best = _maximised(likelihood := Likelihood(model), counts[None])
        roots = np.sqrt(likelihood.probabilities(best.theta)[0] * counts.sum()).round(_DECIMALS)
        found.append(
            _Fitted(model, float(value[0]), tuple(roots.tolist()), bool(best.converged[0]))
        )
    return found


def _form(model: Model, keep_labels: bool) -> Model:
    return model if model.constraints else canonical(model, keep_labels)


def _scored(criterion: str, counts: Floats, seed: int, fitted: _Fitted) -> Candidate | None:
    """None if the model has no such complexity."""
    model, log_likelihood, prediction, converged = fitted
    sizes = tuple(Likelihood(model).totals(counts[None])[0].tolist())
    value, error = class_complexity(criterion, _form(model, False), sizes, seed)
    if math.isnan(value):
        return None
    return Candidate(model, log_likelihood, value, error, prediction, converged)


def _ranking(candidates: Iterable[Candidate], top: int) -> list[Candidate]:
    distinct: dict[object, Candidate] = {}
    for candidate in sorted(
        (c for c in candidates if math.isfinite(c.score)), key=lambda c: c.score
    ):
        distinct.setdefault((len(candidate.model.parameters), candidate.prediction), candidate)
    return list(distinct.values())[:top]


def _doubts(
    ranking: Sequence[Candidate], unscored: Iterable[_Fitted], unconverged: int, criterion: str
) -> list[str]:
    """Structures without a complexity matter if a complexity of 0 would make them the best."""
    best = ranking[0].score if ranking else math.inf
    contenders = sum(-fitted.log_likelihood < best for fitted in unscored)
    doubts = []
    if contenders:
        doubts.append(
            f"left out, for want of a C_{criterion.upper()}: "
            f"{plural(contenders, 'structure')} that may be better"
        )
    if unconverged:
        doubts.append(f"{plural(unconverged, 'fit')} did not converge")
    return doubts


def _best_labellings(
    counts: Floats, labels: Sequence[str], top: int, forms: Sequence[Nodes]
) -> tuple[list[_Fitted], int]:
    """Permuting the counts fits all labellings of a tree at once. Also counts unconverged fits."""
    orders = np.array(list(itertools.permutations(range(len(labels)))))
    models, unconverged = [], 0
    for form in forms:
        values, best = _maximised(Likelihood(single(form)), counts[orders])
        unconverged += int((~best.converged).sum())
        levels = np.rint(-values / (_SAME_FIT * counts.sum()))
        for k in np.unique(levels, return_index=True)[1][:top]:
            names = {str(j + 1): labels[source] for j, source in enumerate(orders[k])}
            models.append(Model((Tree(MAIN, relabel(form, names.__getitem__)),), tuple(labels)))
    return _fitted(counts, models), unconverged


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
    chunks = [forms[rows] for rows in work.slices(len(forms), _FORMS_EACH)]
    job = functools.partial(_best_labellings, counts, labels, top)
    parts = list(work.spread(job, chunks, "Fitting all trees", len(chunks), executor))
    # C_FIA is quick, and screens out most trees. One that has none cannot be screened out.
    hopes = []
    for fitted in itertools.chain.from_iterable(found for found, _ in parts):
        by_fia = _scored("fia", counts, seed, fitted)
        hopes.append((by_fia.score if by_fia else -math.inf, fitted))
    hopes.sort(key=lambda hope: hope[0])
    score = functools.partial(_scored, criterion, counts, seed)
    ranking: list[Candidate] = []
    unscored, overrated = [], 0.0
    for rows in work.slices(len(hopes), _BATCH):
        screens, batch = zip(*hopes[rows])
        # C_NML is seldom below C_FIA at all. Where it has been, the screen widens.
        if len(ranking) == top and screens[0] - _MARGIN - 2 * overrated > ranking[-1].score:
            break
        scored = work.spread(score, batch, "Scoring", None, executor)
        for screen, fitted, candidate in zip(screens, batch, scored):
            if candidate:
                overrated = max(overrated, screen - candidate.score)
                ranking = _ranking([*ranking, candidate], top)
            else:
                unscored.append(fitted)
    doubts = _doubts(ranking, unscored, sum(count for _, count in parts), criterion)
    return Found(ranking, space.count * math.factorial(len(labels)), tuple(doubts))


class _Entry(NamedTuple):
    """In the queue of the local search, which orders by the first two fields."""

    score: float
    ticket: int
    fitted: _Fitted
    is_guess: bool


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
    fit = functools.partial(_fitted, counts)
    score = functools.partial(_scored, criterion, counts, seed)
    per_parameter = max(math.log(counts.sum() / len(trees) + 1) / 2 - 0.5, _LEAST_COST)
    seen, ticket = {_form(start, True)}, itertools.count()
    queue: list[_Entry] = []
    scored: list[Candidate] = []
    unscored: list[_Fitted] = []
    best, idle, unconverged = math.inf, 0, 0

    def guess(fitted: _Fitted, complexity: float) -> None:
        entry = _Entry(complexity - fitted.log_likelihood, next(ticket), fitted, is_guess=True)
        heapq.heappush(queue, entry)

    def score_the_first() -> None:
        batch = [heapq.heappop(queue)]
        while queue and len(batch) < _BATCH and queue[0].is_guess:
            if queue[0].score >= best + _HOPELESS:
                break
            batch.append(heapq.heappop(queue))
        found = work.spread(score, [entry.fitted for entry in batch], "Scoring", None, executor)
        for entry, candidate in zip(batch, found):
            if candidate:
                scored.append(candidate)
                entry = entry._replace(score=candidate.score)
            else:
                unscored.append(entry.fitted)
            # Until some model has a complexity, those without one lead on to their neighbours.
            if candidate or not scored:
                heapq.heappush(queue, entry._replace(ticket=next(ticket), is_guess=False))

    guess(fit([start])[0], per_parameter * len(start.parameters))
    # A model that has its score is always followed up, so the best one's neighbours are known.
    while queue and (idle < steps or (not queue[0].is_guess and queue[0].score < best)):
        work.report(f"Searching: {len(seen):,} tried", idle, steps)
        if queue[0].is_guess:
            score_the_first()
            idle += 1
            continue
        entry = heapq.heappop(queue)
        parent, lowest = entry.fitted, min((c.score for c in scored), default=math.inf)
        best, idle = lowest, 0 if lowest < best - _PROGRESS else idle
        complexity = entry.score + parent.log_likelihood
        if math.isnan(complexity):  # The parent cannot produce these counts.
            complexity = per_parameter * len(parent.model.parameters)
        forms = {_form(model, True): model for model in neighbours(parent.model)}
        new = [model for form, model in forms.items() if form not in seen]
        seen.update(forms)
        chunks = [new[rows] for rows in work.slices(len(new), _NEIGHBOURS_EACH)]
        found = work.spread(fit, chunks, "Fitting neighbours", None, executor)
        for fitted in itertools.chain.from_iterable(found):
            change = len(fitted.model.parameters) - len(parent.model.parameters)
            guess(fitted, complexity + change * per_parameter)
            if not fitted.converged:
                unconverged += 1
    ranking = _ranking(scored, top)
    doubts = _doubts(ranking, unscored, unconverged, criterion)
    if promising := sum(entry.is_guess and entry.score - _MARGIN < best for entry in queue):
        doubts.append(
            f"the steps ran out before {plural(promising, 'promising structure')} had a turn; "
            "allow more steps"
        )
    return Found(ranking, len(seen), tuple(doubts))
