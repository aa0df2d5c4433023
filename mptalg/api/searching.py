"""The structures that a criterion prefers for given counts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, Unpack

import attrs

from mptalg.api import session
from mptalg.api.data import read_study, read_without_model, summed
from mptalg.api.model import Model, public
from mptalg.core.checks import check_choice, generator
from mptalg.core.results import Row, Tabular
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError, UnavailableError, plural
from mptalg.formats.files import Location, write_files
from mptalg.formats.tables.options import TableOptions
from mptalg.inference import search as searching
from mptalg.language.printer import expression_text, program_text


@attrs.frozen(repr=False)
class SearchResult(Tabular):
    """The best models first. `str` gives them as a `.mpt` program."""

    candidates: Sequence[searching.Candidate]
    tried: int
    criterion: str
    method: str
    doubts: tuple[str, ...]
    """Why a better structure may have been within the search's reach."""

    @property
    def converged(self) -> bool:
        return not self.doubts

    @property
    def models(self) -> list[Model]:
        return [public(c.model).named(f"rank{k}") for k, c in enumerate(self.candidates, 1)]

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
                "converged": self.converged,
            }
            yield {"model": model.name, **figures, **about, "text": expression_text(model)}

    def __str__(self) -> str:
        lines = [
            f"The best of {plural(self.tried, 'structure')} that the "
            f"{self.method} search tried, by {self.criterion.upper()}.",
            "The search has fitted these data's noise too: "
            "a searched model needs fresh data to confirm it.",
            *(f"The search did not converge: {doubt}." for doubt in self.doubts),
            *(
                f"{row['model']}: score {row['score']:.3f} ± {row['error']:.3f}, "
                f"{plural(row['parameters'], 'parameter')}"
                for row in self.rows()
            ),
        ]
        return "".join(f"# {line}\n" for line in lines) + f"\n{program_text(self.models)}\n"


@checks_arguments
def search(
    counts: Any,
    start: Model | None = None,
    *,
    criterion: str = "nml",
    method: str = "auto",
    top: int = 5,
    steps: int = 100,
    seed: int = 0,
    output: Location | None = None,
    overwrite: bool = False,
    executor: Executor | None = None,
    **table: Unpack[TableOptions],
) -> SearchResult:
    """The structures that the criterion prefers for the summed counts.

    "auto" is exhaustive for up to 6 categories without a `start`, and otherwise local. A local
    search ends after `steps` steps without progress. `output` is a `.mpt` file for the models.
    """
    check_choice(criterion, ("nml", "fia"), "criterion")
    check_choice(method, ("auto", "exhaustive", "local"), "method")
    generator(seed)
    if min(top, steps) < 1:
        raise MptError("`top` and `steps` must be at least 1")
    with session.guarding():
        if start is None:
            model, data = read_without_model(counts, table)
        else:
            (model,), data = read_study([start], counts, table, shown=False)
        path = None if output is None else _free_target(output, overwrite)
    total = summed(data, urgent=False).counts[0]
    if not total.any():
        raise MptError("the data have no observations")
    if method == "auto":
        small = len(model.trees) == 1 and len(total) <= searching.EXHAUSTIVE_UP_TO
        method = "exhaustive" if start is None and small else "local"
    if method == "local":
        found = searching.local(model, total, criterion, top, steps, seed, executor)
    elif len(model.trees) == 1:
        found = searching.exhaustive(model.labels, total, criterion, top, seed, executor)
    else:
        raise MptError("an exhaustive search is over single trees", help="use the local search")
    if not found.ranking:
        raise UnavailableError(f"no candidate has a finite {criterion.upper()} for these data")
    ranking = [c._replace(model=public(c.model)) for c in found.ranking]
    result = SearchResult(ranking, found.tried, criterion, method, found.doubts)
    if path is not None:
        write_files({path: [str(result)]})
    return result


def _free_target(output: Location, overwrite: bool) -> Path:
    path = session.check_target(output)
    if path.suffix.lower() != ".mpt":
        raise MptError(f"`{path.name}` is not a .mpt file", help="`report` writes tables")
    if path.exists() and path.stat().st_size and not overwrite:
        raise MptError(
            f"`{path}` exists",
            help="choose another name, or replace it with --force (in Python, overwrite=True)",
        )
    return path
