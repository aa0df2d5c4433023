"""Models, programs and data from paths and from text."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from mptalg.api.model import Model, public, require_model
from mptalg.core import model as core
from mptalg.core.counts import Data
from mptalg.core.results import Row, Tabular
from mptalg.errors import MptError, MptWarning
from mptalg.formats.files import Location, source_of
from mptalg.formats.models import exports
from mptalg.formats.models.reader import Contents, Reader
from mptalg.formats.tables.counts import read_counts
from mptalg.language import prefix, verifier
from mptalg.language.formatter import format_program
from mptalg.language.verifier import Verification

Models = Sequence[core.Model] | Mapping[str, core.Model] | core.Model


def _warned(contents: Contents) -> Contents:
    for diagnostic in contents.module.warnings if contents.module else ():
        warnings.warn(str(diagnostic), MptWarning, stacklevel=3)
    return contents


def _program(text: str) -> Contents:
    return Reader().program(source_of("<text>", text), Path())


def load(path: Location, name: str | None = None) -> Model:
    """A model from a file of any format. The name is needed only if the file has several."""
    return public(_warned(Reader().file(path)).one(name))


def load_all(path: Location) -> dict[str, Model]:
    """Every model of a file, by name."""
    return {model.name: public(model) for model in _warned(Reader().file(path)).pick()}


def parse(text: str, name: str | None = None) -> Model:
    """A model from `.mpt` text: a program, or one bare expression."""
    return public(_warned(_program(text)).one(name))


def bmpt(text: str) -> Model:
    """A tree from a prefix string, such as `"abABC"`."""
    return public(prefix.bmpt(text))


def fmt(text: str) -> str:
    """`.mpt` text with regular spacing and indentation. Comments stay."""
    return format_program(source_of("<text>", text))


def listed(models: Models) -> list[core.Model]:
    if isinstance(models, Mapping):
        return [attrs.evolve(require_model(model), name=name) for name, model in models.items()]
    found = [
        require_model(model)
        for model in ([models] if isinstance(models, core.Model | str) else models)
    ]
    if not found:
        raise MptError("at least one model is needed")
    return found


def save(models: Models, path: Location, *, overwrite: bool = False) -> list[Path]:
    """Write in the format of the suffix, and return the files written.

    Constraints that the format cannot hold go to a `.restr` file beside it.
    """
    result = exports.export(listed(models), path)
    result.write(overwrite)
    for note in result.notes:
        warnings.warn(note, MptWarning, stacklevel=2)
    return list(result.files)


def read_data(
    counts: Any,
    model: core.Model,
    *,
    by: str | Sequence[str] = (),
    pool: bool = False,
    sheet: str | None = None,
) -> Data:
    """Counts for this model from a path, DataFrame, mapping or array.

    `by` pools the rows within the groups of those columns, and `pool` pools all rows.
    """
    return read_counts(counts, require_model(model), by=by, pool=pool, sheet=sheet)


@attrs.frozen(repr=False)
class Verifications(Tabular):
    """One result for each claim. True in an `if` when all hold."""

    results: Sequence[Verification]

    def __iter__(self) -> Iterator[Verification]:
        return iter(self.results)

    def __getitem__(self, index: int) -> Verification:
        return self.results[index]

    def __len__(self) -> int:
        return len(self.results)

    def __bool__(self) -> bool:
        return all(result.verdict == "holds" for result in self.results)

    def rows(self) -> Iterator[Row]:
        return (attrs.asdict(result) | {"verdict": result.verdict.value} for result in self.results)


def verify(program: Location, *, examples: int = verifier.EXAMPLES, seed: int = 0) -> Verifications:
    """Check each `assert` and `property` of a `.mpt` file, or of `.mpt` text."""
    is_text = (
        isinstance(program, str) and not os.path.isfile(program) and not program.endswith(".mpt")
    )
    return verify_contents(
        _warned(_program(str(program)) if is_text else Reader().file(program)), examples, seed
    )


def verify_contents(contents: Contents, examples: int, seed: int) -> Verifications:
    results = list(verifier.verify(contents.module, examples, seed)) if contents.module else []
    if not results:
        raise MptError(
            f"`{contents.name}` has no claims to verify", help="add an `assert` or a `property`"
        )
    return Verifications(results)
