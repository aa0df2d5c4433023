"""Model files of any format, and restriction files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import attrs

from mptalg.core import collector, limits
from mptalg.core.constraints import Relation
from mptalg.core.model import Model
from mptalg.errors import LimitError, MptError, Source, listing, suggestion
from mptalg.formats.files import Location, lines_of, read_source
from mptalg.formats.models import equations
from mptalg.language.evaluator import Module, evaluate
from mptalg.language.formulas import read_constraints

_DEEPEST_LOAD = 30
_NOT_MODELS = (".mdt", ".csv", ".tsv", ".xlsx")


class Contents(NamedTuple):
    name: str
    models: Mapping[str, Model]
    module: Module | None = None
    """For a program, which may also hold claims and warnings."""

    def pick(self, names: Sequence[str] = ()) -> list[Model]:
        """The models with these names, or all."""
        if not self.models:
            raise MptError(
                f"`{self.name}` defines no model",
                help="write `model name = ...` for each model to report on",
            )
        for name in names:
            if name not in self.models:
                raise MptError(
                    f"`{self.name}` has no model `{name}`",
                    help=suggestion(name, self.models, "models"),
                )
        return [self.models[name] for name in dict.fromkeys(names or self.models)]

    def one(self, name: str | None = None) -> Model:
        first, *others = self.pick([name] if name else [])
        if others:
            raise MptError(
                f"`{self.name}` defines several models", help=f"name one of {listing(self.models)}"
            )
        return first


class Reader:
    """Reads a file and those that it loads, each once."""

    def __init__(self) -> None:
        self.read_so_far: dict[Path, Contents] = {}
        self._open: list[Path] = []

    def file(self, location: Location) -> Contents:
        path = Path(location)
        if path.suffix.lower() in _NOT_MODELS:
            raise MptError(
                f"`{path}` is a data file, but a model is needed here",
                help="models are .mpt, .eqn, .model, .txt or .bmpt files",
            )
        source = read_source(location, limits.FILE_SIZE)
        if (key := path.resolve()) in self._open:
            raise LimitError(f"`{path.name}` loads itself, directly or through other files")
        if len(self._open) > _DEEPEST_LOAD:
            raise LimitError(
                f"this is past the limit of {_DEEPEST_LOAD} files that load one another"
            )
        if key not in self.read_so_far:
            self._open.append(key)
            try:
                self.read_so_far[key] = self._by_format(source, path)
            finally:
                self._open.pop()
        return self.read_so_far[key]

    @collector.paused()
    def program(self, source: Source, folder: Path, default_name: str = "model") -> Contents:
        module = evaluate(
            source, lambda path, name: self.file(folder / path).one(name), default_name
        )
        return Contents(source.name, module.models, module)

    @collector.paused()
    def _by_format(self, source: Source, path: Path) -> Contents:
        suffix = path.suffix.lower()
        code = [span.text for span, _ in lines_of(Source("", source.text[:10_000])) if span.text]
        if suffix == ".mpt" or (
            suffix != ".eqn"
            and any("?" in text or (text.startswith("model ") and "=" in text) for text in code)
        ):
            return self.program(source, path.parent, path.stem)
        if suffix == ".bmpt":
            model = equations.read_prefix(source)
        elif suffix == ".eqn" or equations.looks_like_eqn(source):
            model = equations.read_eqn(source)
        else:
            model = equations.read_easy(source)
        return Contents(source.name, {path.stem: attrs.evolve(model, name=path.stem)})


def constraints_in(source: Source) -> list[Relation]:
    """One constraint, chain or comma-separated list on each line."""
    spans = (span for span, _ in lines_of(source) if span.text)
    trimmed = (span._replace(end=span.start + len(span.text.rstrip(",; \t"))) for span in spans)
    return [relation for span in trimmed if span.text for relation in read_constraints(span)]


def read_restrictions(path: Location) -> list[Relation]:
    if not (source := read_source(path, limits.FILE_SIZE)).text:
        raise MptError(
            f"`{source.name}` is empty", help="leave it out if there are no restrictions"
        )
    return constraints_in(source)
