"""The space of trees: enumerate, survey and search."""

from __future__ import annotations

import builtins
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import attrs

from mptalg.algebra.canonical import parameter_name
from mptalg.algebra.enumeration import Space
from mptalg.analysis.survey import Survey
from mptalg.api.files import read_data
from mptalg.api.model import Model, public
from mptalg.core import model as core
from mptalg.core.checks import check_choice, generator
from mptalg.core.counts import Data
from mptalg.core.results import Row, Table, Tabular
from mptalg.core.tree import Fork, Leaf, Node
from mptalg.errors import MptError, UnavailableError, listing, plural
from mptalg.formats.files import Location
from mptalg.formats.reports import rows as reports
from mptalg.formats.tables.counts import column_labels
from mptalg.inference import search as searching
from mptalg.language.prefix import prefix_text
from mptalg.language.printer import expression_text, program_text


def enumerate(
    leaves: int,
    *,
    parameters: int | None = None,
    categories: int | None = None,
    permutations: bool = False,
    distinct: bool = False,
) -> Iterator[Model]:
    """Every binary tree with this many leaves, lazily and by number of parameters.

    Fewer `categories` than leaves makes some repeat; `permutations` labels the leaves in every
    order; `distinct` keeps one tree for each class up to renaming and flipping.
    """
    space = Space(leaves, parameters, categories, permutations, distinct)
    labels = tuple(str(j + 1) for j in range(space.width))
    return (Model(core.single(nodes).trees, labels) for nodes in space)


def saturated_data(counts: Any) -> tuple[core.Model, Data]:
    """For counts that come without a model: the multinomial over their columns, and the counts."""
    labels = column_labels(counts)
    if len(labels) < 2 or len(set(labels)) < len(labels):
        raise MptError(
            f"the data need two or more different categories, but have {listing(labels) or 'none'}"
        )
    names = (name for s in range(2 * len(labels)) if (name := parameter_name(s)) not in labels)
    nodes: list[Node] = [node for label in labels[:-1] for node in (Fork(next(names)), Leaf(label))]
    model = core.single([*nodes, Leaf(labels[-1])])
    return model, read_data(counts, model)


def plan_survey(
    space: Space,
    n: int | None,
    samples: int | None,
    counts: Any,
    measures: Sequence[str],
    seed: int,
) -> Survey:
    return Survey.of(
        space,
        n,
        samples,
        None if counts is None else saturated_data(counts)[1].counts,
        measures,
        seed,
    )


def survey_rows(plan: Survey, skip: int = 0, executor: Executor | None = None) -> Iterator[Row]:
    return ({"tree": prefix_text(nodes), **row} for nodes, row in plan.results(skip, executor))


def write_survey(plan: Survey, path: Path, executor: Executor | None) -> int:
    return reports.stream_rows(
        lambda skip: survey_rows(plan, skip, executor), path, plan.settings()
    )


def survey(
    leaves: int,
    n: int | None = None,
    *,
    samples: int | None = None,
    counts: Any = None,
    measures: Sequence[str] = (),
    parameters: int | None = None,
    categories: int | None = None,
    permutations: bool = False,
    distinct: bool = False,
    seed: int = 0,
    output: Location | None = None,
    executor: Executor | None = None,
) -> Table:
    """Each tree's mean maximised log-likelihood, and on request its "fia" and "nml" `measures`.

    The mean is over all count vectors of size `n` where that is feasible, otherwise over `samples`
    random ones, or over your `counts`. Rows stream to `output`, and an interrupted run resumes.
    """
    plan = plan_survey(
        Space(leaves, parameters, categories, permutations, distinct),
        n,
        samples,
        counts,
        measures,
        seed,
    )
    if output is None:
        return Table(list(survey_rows(plan, executor=executor)))
    write_survey(plan, Path(output), executor)
    return Table(reports.read_rows(output))


@attrs.frozen(repr=False)
class SearchResult(Tabular):
    """The best models first. `str` gives them as a `.mpt` program."""

    candidates: Sequence[searching.Candidate]
    tried: int
    criterion: str
    method: str

    @property
    def models(self) -> list[Model]:
        return [
            public(c.model).named(f"rank{k}") for k, c in builtins.enumerate(self.candidates, 1)
        ]

    @property
    def best(self) -> Model:
        return self.models[0]

    @property
    def score(self) -> float:
        """Of the best model: its complexity minus its log-likelihood."""
        return self.candidates[0].score

    def rows(self) -> Iterator[Row]:
        for model, c in zip(self.models, self.candidates):
            figures = {
                "score": c.score,
                "error": c.error,
                "log_likelihood": c.log_likelihood,
                "complexity": c.complexity,
            }
            about = {
                "parameters": len(model.parameters),
                "criterion": self.criterion,
                "tried": self.tried,
            }
            yield {"model": model.name, **figures, **about, "text": expression_text(model)}

    def __str__(self) -> str:
        lines = [
            f"The best of {plural(self.tried, 'structure')} that the "
            f"{self.method} search tried, by {self.criterion.upper()}.",
            "The search has fitted these data's noise too: "
            "a searched model needs fresh data to confirm it.",
            *(
                f"{row['model']}: score {row['score']:.3f} ± {row['error']:.3f}, "
                f"{plural(row['parameters'], 'parameter')}"
                for row in self.rows()
            ),
        ]
        return "".join(f"# {line}\n" for line in lines) + f"\n{program_text(self.models)}\n"


def search(
    counts: Any,
    start: core.Model | None = None,
    *,
    criterion: str = "nml",
    method: str = "auto",
    top: int = 5,
    steps: int = 100,
    seed: int = 0,
    executor: Executor | None = None,
) -> SearchResult:
    """The structures that the criterion prefers for the summed counts.

    "auto" is exhaustive for up to 6 categories without a `start`, and otherwise local. A local
    search ends after `steps` steps without progress.
    """
    check_choice(criterion, ("nml", "fia"), "criterion")
    check_choice(method, ("auto", "exhaustive", "local"), "method")
    generator(seed)
    if min(top, steps) < 1:
        raise MptError("`top` and `steps` must be at least 1")
    model, data = saturated_data(counts) if start is None else (start, read_data(counts, start))
    total = data.pooled().counts[0]
    if not total.any():
        raise MptError("the data have no observations")
    if method == "auto":
        method = (
            "exhaustive" if start is None and len(total) <= searching.EXHAUSTIVE_UP_TO else "local"
        )
    if method == "local":
        found = searching.local(model, total, criterion, top, steps, seed, executor)
    elif len(model.trees) == 1:
        found = searching.exhaustive(model.labels, total, criterion, top, seed, executor)
    else:
        raise MptError("an exhaustive search is over single trees", help="use the local search")
    if not found.ranking:
        raise UnavailableError(f"no candidate has a finite {criterion.upper()} for these data")
    return SearchResult(found.ranking, found.tried, criterion, method)
