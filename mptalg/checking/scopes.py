"""The exhaustive part of a search: level by level, within a budget or on all cores."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import NamedTuple, cast

from mptalg.algebra.enumeration import distinct_trees
from mptalg.checking.cases import LEAST_LEAVES
from mptalg.checking.measures import DirectMeasures
from mptalg.checking.small_cases import Everything, Share, tried
from mptalg.checking.space import Space
from mptalg.checking.tally import Conjecture, Tally, outcome_of
from mptalg.checking.verdicts import Doubt
from mptalg.core import limits, work
from mptalg.errors import LimitError, plural

DEFAULT_SCOPE = 5
# Nominal seconds for the default scope. A single tree gets enough for 5 leaves in most claims.
_BUDGET_OF_ONE, _BUDGET_OF_SEVERAL = 12.0, 4.0
# One more leaf makes about this much more work. A level that would not end is not begun.
_GROWTH = 20
# It also brings more parameters for each variable that names one.
_GROWTH_OF_A_PARAMETER = 1.35
# A level is shared out once the one before it took so many nominal seconds.
_WORTH_SHARING = 0.2
# The parts of a level: enough for a cluster and a progress bar, each large enough for its caches.
_PARTS, _MOST_IN_A_PART = 128, 2000
_CASES_PER_REPORT = 64
TREES = {2: 1, 3: 7, 4: 120, 5: 2_505, 6: 76_816}
"""How many `distinct_trees` there are with so many leaves."""


class Covered(NamedTuple):
    """All cases with up to `total` leaves, and `each` in one tree, were computed."""

    total: int | None
    """None if there are no such cases."""
    each: int
    to_the_end: bool
    """Whether `each` alone bounds them."""
    whole_ranges: bool
    """Whether no tree can have more leaves."""


def check_scope(space: Space, scope: int) -> None:
    """Refuse at once what would take days."""
    factors = []
    for variable in space.trees:
        most = min(scope, variable.values[-1]) if variable.values else scope
        count = TREES.get(most, math.inf)
        factors.append(count**scope if variable.keys else count)
    if math.prod(factors) > limits.TREES.most:
        raise LimitError(
            f"a scope of {scope} leaves is past the limit of {limits.TREES.most:,} cases",
            help=f"one tree allows a scope of {max(TREES)}, two of 5, and three of 4",
        )


def exhaust(
    conjecture: Conjecture,
    measures: DirectMeasures,
    tally: Tally,
    scope: int | None,
    executor: Executor | None,
) -> Covered:
    """Smallest first, until a case refutes. Without a `scope`, only while the budget lasts."""
    with contextlib.ExitStack() as pools:
        workers = functools.cache(lambda: executor or _processes(pools))
        return _levels(conjecture, measures, tally, scope, workers)


def _levels(
    conjecture: Conjecture,
    measures: DirectMeasures,
    tally: Tally,
    scope: int | None,
    workers: Callable[[], Executor | None],
) -> Covered:
    space, each = conjecture.space, scope or DEFAULT_SCOPE
    each = min(each, max((x.values[-1] if x.values else each for x in space.trees), default=each))
    budget = _BUDGET_OF_SEVERAL if space.has_several_trees else _BUDGET_OF_ONE
    budget = math.inf if scope else budget
    named = [x for x in space.variables if x.kind == "parameter" and x.origin]
    growth = _GROWTH * _GROWTH_OF_A_PARAMETER ** len(named)
    covered, last_cost, shared, whole_ranges = None, 0.0, False, True
    for total in itertools.count():
        if measures.cost + growth * last_cost > budget:
            break
        level, before = Everything(space, total, each, measures.seed), measures.cost
        shared = shared or (scope is not None and last_cost > _WORTH_SHARING)
        if shared:
            for part, has_larger in _in_parts(conjecture, measures.seed, total, each, workers()):
                tally.absorb(part)
                level.has_larger |= has_larger or total < each
                if tally.refutation:
                    break
        elif not _run(conjecture, level, measures, tally, budget, total):
            break
        if tally.refutation:
            break
        last_cost, whole_ranges = measures.cost - before, whole_ranges and not level.has_beyond
        is_sound = not tally.doubts[Doubt.UNCOMPUTED]
        if is_sound and tally.met:
            covered = total
        if not level.has_larger:
            return Covered(covered, each, is_sound, is_sound and whole_ranges)
    return Covered(covered, each, to_the_end=False, whole_ranges=False)


def _task(total: int) -> str:
    return f"Checking all cases with {total} leaves" if total else "Checking all cases"


def _run(
    conjecture: Conjecture,
    level: Everything,
    measures: DirectMeasures,
    tally: Tally,
    budget: float,
    total: int,
) -> bool:
    """Whether the budget sufficed."""
    for done, case in enumerate(conjecture.space.cases(level)):
        if measures.cost > budget:
            return False
        if done % _CASES_PER_REPORT == 0:
            work.report(_task(total), done)
        tally.add(case, outcome_of(conjecture, case, measures))
        if tally.refutation:
            break
    return True


def _in_parts(
    conjecture: Conjecture, seed: int, total: int, each: int, executor: Executor | None
) -> Iterator[tuple[Tally, bool]]:
    sizes = [size for size in TREES if size <= min(each, total)]
    steps = {size: min(-(-TREES[size] // _PARTS), _MOST_IN_A_PART) for size in sizes}
    if not conjecture.space.has_several_trees and conjecture.space.trees[0].kind == "tree":
        steps = {size: step for size, step in steps.items() if size == total}

    def shares() -> Iterator[Share]:
        for size, step in steps.items():
            shapes = distinct_trees(size)
            while some := list(itertools.islice(shapes, step)):
                yield Share(size, some)

    count = sum(-(-TREES[size] // step) for size, step in steps.items())
    job = functools.partial(_part, conjecture, seed, total, each)
    return work.spread(job, shares(), _task(total), count, executor)


def _part(
    conjecture: Conjecture, seed: int, total: int, each: int, share: Share
) -> tuple[Tally, bool]:
    """With caches of its own, so that it does not matter who runs it."""
    level, tally = Everything(conjecture.space, total, each, seed, share), Tally()
    measures = DirectMeasures(seed)
    for case in conjecture.space.cases(level):
        tally.add(case, outcome_of(conjecture, case, measures))
        if tally.refutation:
            break
    return tally, level.has_larger


def _processes(pools: contextlib.ExitStack) -> Executor | None:
    """Not threads, as claims are evaluated in Python. Loky's do not run the caller's script."""
    if work.thread_count() == 1:
        return None
    import loky  # type: ignore[import-untyped]

    pool = loky.ProcessPoolExecutor(work.thread_count())
    pools.callback(pool.shutdown, kill_workers=True)
    return cast(Executor, pool)


def covered_text(space: Space, covered: Covered, is_refuted: bool) -> str:
    assert covered.total is not None
    if not space.trees:
        text = "all cases"
    elif space.has_several_trees:
        text = (
            f"all cases with up to {covered.each} leaves in each tree"
            if covered.to_the_end
            else f"all cases with up to {covered.total} leaves together"
        )
        if not covered.to_the_end and covered.total - LEAST_LEAVES > covered.each:
            text += f" and {covered.each} in one tree"
    else:
        (variable,) = space.trees
        least = variable.values[0] if variable.values else LEAST_LEAVES
        count = sum(TREES[size] for size in range(least, covered.total + 1))
        is_any_tree = variable.kind == "tree" and not variable.origin
        things = plural(count, "tree") if is_any_tree and count > 1 else f"{variable.kind}s"
        sizes = f"{least} to {covered.total}" if least > LEAST_LEAVES else f"up to {covered.total}"
        text = f"all {things} with {sizes} leaves"
    if is_refuted:
        text += " hold"
    if any(variable.kind == "model" for variable in space.trees):
        text += ", without constraints"
    for variable in space.variables:
        if (
            variable.kind == "integer"
            and (taken := tried(space, variable.values)) != variable.values
        ):
            text += f", {variable.name} in {taken[0]}..{taken[-1]}"
    has_point = any(variable.kind == "point" for variable in space.variables)
    return f"{text}, at sampled points" if has_point else text
