"""Checking a claim on generated cases, and shrinking the first one that refutes it."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import hypothesis
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from mptalg.checking import generators
from mptalg.checking.claims import Outcome
from mptalg.checking.verdicts import Verdict
from mptalg.core import work
from mptalg.core.model import Model, single
from mptalg.core.tree import Fork, subtree_ends
from mptalg.errors import MptError, plural

Case: TypeAlias = Mapping[str, Any]

_LEAST_CASES, _MOST_VALUES = 20, 16


class Variable(NamedTuple):
    name: str
    kind: str
    of: str | None
    values: range


class Result(NamedTuple):
    verdict: Verdict
    cases: int
    detail: str
    case: Case | None = None


@st.composite
def _cases(draw: st.DrawFn, variables: Sequence[Variable], avoid: Collection[str]) -> Case:
    tree_count = sum(variable.kind == "tree" for variable in variables)
    style = generators.Style(max_leaves=6 if tree_count == 1 else 4, constants=True)
    fresh, case = generators.fresh_parameters(avoid), dict[str, Any]()
    unused: dict[str | None, list[str]] = {}
    earlier: list[generators.Names] = []
    for variable in variables:
        if variable.kind == "tree":
            # Most trees have names of their own; some overlap, for claims that forget `disjoint`.
            own = generators.own_names(len(unused), avoid)
            overlap = draw(st.integers(0, 9)) if unused else 0
            other = draw(st.sampled_from(earlier)) if overlap >= 7 else own
            names = generators.Names(
                (other if overlap in (7, 9) else own).parameter_suffix,
                (other if overlap in (8, 9) else own).label_suffix,
                avoid,
            )
            earlier.append(names)
            needed = sum(v.of == variable.name for v in variables)
            tree: Model = draw(generators.trees(style, names, max(needed, 2)))
            case[variable.name], unused[variable.name] = tree, list(tree.labels)
        elif variable.kind == "category":
            labels = unused[variable.of]
            case[variable.name] = labels.pop(draw(st.integers(0, len(labels) - 1)))
        elif variable.kind == "integer":
            case[variable.name] = draw(st.integers(variable.values[0], variable.values[-1]))
        else:
            case[variable.name] = fresh()
    return case


class _Refuted(Exception):
    def __init__(self, case: Case) -> None:
        self.case = case


def _pruned(case: Case, variables: Sequence[Variable]) -> Iterator[Case]:
    """Cases with fewer leaves. Hypothesis misses those that also need a larger number."""
    ranges = {v.name: v.values[:_MOST_VALUES] for v in variables if v.kind == "integer"}
    numbers = [
        {},
        *(
            dict(zip(ranges, x))
            for x in itertools.islice(itertools.product(*ranges.values()), _MOST_VALUES)
        ),
    ]
    for name in (variable.name for variable in variables if variable.kind == "tree"):
        nodes = case[name].trees[0].nodes
        ends, needed = subtree_ends(nodes), {case[v.name] for v in variables if v.of == name}
        for i in (i for i, node in enumerate(nodes) if isinstance(node, Fork)):
            for arm in i + 1, ends[i + 1]:
                tree = single(nodes[:i] + nodes[arm : ends[arm]] + nodes[ends[i] :])
                if tree.parameters and len(tree.labels) > 1 and needed <= set(tree.labels):
                    yield from ({**case, name: tree, **values} for values in numbers)


def search(
    variables: Sequence[Variable],
    judge: Callable[[Case], Outcome | None],
    avoid: Collection[str],
    examples: int,
    seed: int,
) -> Result:
    """`judge` gives None for a case that does not meet the `given`."""
    outcomes: dict[tuple[Any, ...], Outcome | None] = {}
    tally: Counter[Verdict | None] = Counter()

    def outcome_of(case: Case) -> Outcome | None:
        if (key := tuple(case.values())) not in outcomes:
            refuted = tally[Verdict.REFUTED]
            work.report(
                "Shrinking" if refuted else "Trying cases", tally.total() - tally[None], examples
            )
            try:
                outcomes[key] = judge(case)
            except MptError as error:
                outcomes[key] = Outcome(Verdict.UNDECIDED, error.diagnostics[0].message)
            if not refuted:
                tally[(outcome := outcomes[key]) and outcome.verdict] += 1
        return outcomes[key]

    def refutes(case: Case) -> bool:
        return (outcome := outcome_of(case)) is not None and outcome.verdict == Verdict.REFUTED

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(_cases(variables, avoid))
    def check(case: Case) -> None:
        repeated = tuple(case.values()) in outcomes
        if refutes(case):
            raise _Refuted(case)
        # Only new cases that meet the `given` count as examples.
        hypothesis.assume(outcome_of(case) and not repeated)

    try:
        check()
    except Unsatisfiable:
        pass
    except _Refuted as found:
        case = found.case
        while smaller := next(filter(refutes, _pruned(case, variables)), None):
            case = smaller
        detail = (outcome_of(case) or Outcome(Verdict.REFUTED)).detail
        return Result(Verdict.REFUTED, tally.total() - tally[None], detail, case)
    met, held, undecided = (
        tally.total() - tally[None],
        tally[Verdict.HOLDS],
        tally[Verdict.UNDECIDED],
    )
    detail = f"{met:,} of {plural(tally.total(), 'distinct case')} met the conditions"
    if undecided:
        reason = next(x.detail for x in outcomes.values() if x and x.verdict == Verdict.UNDECIDED)
        detail += f"; {undecided:,} of them could not be decided (such as: {reason})"
    space = [len(variable.values) for variable in variables if variable.kind == "integer"]
    complete = all(
        v.kind in ("integer", "parameter") for v in variables
    ) and tally.total() == math.prod(space)
    enough = held >= max(_LEAST_CASES, undecided) or (complete and held == met > 0)
    return Result(
        Verdict.HOLDS if enough else Verdict.UNDECIDED,
        met,
        detail + "; too few hold" * (not enough),
    )
