"""The space of trees: enumerate and survey."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any, Unpack

from mptalg.algebra.enumeration import Space
from mptalg.analysis.survey import Survey
from mptalg.api import session
from mptalg.api.data import read_without_model, refuse_without_counts
from mptalg.api.model import Model, Texts
from mptalg.core.model import MAIN
from mptalg.core.results import Row, Table, Tabular
from mptalg.core.signatures import checks_arguments
from mptalg.core.tree import Tree
from mptalg.errors import MptError, plural
from mptalg.formats.files import Location
from mptalg.formats.reports import rows as reports
from mptalg.formats.tables.options import TableOptions
from mptalg.language.prefix import prefix_text


class Trees(Tabular):
    """A lazy stream of models. Its `rows` are their prefix strings, from the first on."""

    def __init__(self, space: Space) -> None:
        self._space, self._pending = space, iter(space)
        self._labels = tuple(str(j + 1) for j in range(space.width))

    def __iter__(self) -> Iterator[Model]:
        return self

    def __next__(self) -> Model:
        return Model((Tree(MAIN, next(self._pending)),), self._labels)

    def rows(self) -> Iterator[Row]:
        for text in map(prefix_text, self._space):
            yield {"tree": text, "parameters": len(set(filter(str.isalpha, text)))}


@checks_arguments
def enumerate(
    leaves: int,
    *,
    parameters: int | None = None,
    categories: int | None = None,
    permutations: bool = False,
    distinct: bool = False,
) -> Trees:
    """Every binary tree with this many leaves, lazily and by number of parameters.

    Fewer `categories` than leaves makes some repeat; `permutations` labels the leaves in every
    order; `distinct` keeps one tree for each class up to renaming and flipping.
    """
    return Trees(Space(leaves, parameters, categories, permutations, distinct))


def survey_rows(plan: Survey, skip: int = 0, executor: Executor | None = None) -> Iterator[Row]:
    return ({"tree": prefix_text(nodes), **row} for nodes, row in plan.results(skip, executor))


@checks_arguments
def survey(
    leaves: int,
    n: int | None = None,
    *,
    samples: int | None = None,
    counts: Any = None,
    measures: Texts = (),
    parameters: int | None = None,
    categories: int | None = None,
    permutations: bool = False,
    distinct: bool = False,
    seed: int = 0,
    output: Location | None = None,
    executor: Executor | None = None,
    lazy: bool = False,
    **table: Unpack[TableOptions],
) -> Table | Iterator[Row]:
    """Each tree's mean maximised log-likelihood, and on request its "fia" and "nml" `measures`.

    The mean is over all count vectors of size `n` where that is feasible, otherwise over `samples`
    random ones, or over your `counts`. Rows stream to `output`, and an interrupted run resumes.
    `lazy` gives an iterator over the rows, which are then never all in memory.
    """
    space = Space(leaves, parameters, categories, permutations, distinct)
    with session.guarding():
        if counts is None:
            refuse_without_counts(table)
        if table.get("conditions"):
            raise MptError(
                "a survey is over single trees, which have no conditions",
                help="--by gives it a data set for each group",
            )
        given = None if counts is None else read_without_model(counts, table)[1].counts
        path = None if output is None else session.check_target(output)
    plan = Survey.of(space, n, samples, given, measures, seed)
    session.note(f"the means are over {plan.description()}")
    if path is None:
        rows = survey_rows(plan, executor=executor)
    else:
        kept = reports.stream_rows(
            lambda skip: survey_rows(plan, skip, executor), path, plan.settings()
        )
        if kept:
            session.note(f"resumed after {plural(kept, 'tree')}")
        rows = _stored_rows(path)
    return rows if lazy else Table(list(rows))


def _stored_rows(path: Location) -> Iterator[Row]:
    yield from reports.read_rows(path)
