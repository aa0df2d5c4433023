"""Model files of any format, and restriction files."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import attrs

from mptalg.algebra.compose import where
from mptalg.core import limits
from mptalg.core.model import Model
from mptalg.errors import LimitError, MptError, Source, listing, suggestion
from mptalg.formats.files import Location, lines_of, read_source
from mptalg.formats.models.equations import read_eqn
from mptalg.formats.models.orders import by_number
from mptalg.formats.models.registry import FORMATS, read_by_contents
from mptalg.formats.projects import is_project, read_project
from mptalg.language.evaluator import Module, evaluate

_DEEPEST_LOAD = 30
"""Far more than any project nests its files, and far from the end of Python's stack."""
_SAMPLE = 10_000
"""Characters that show whether a file with another suffix is a program."""
_NOT_MODELS = (".mdt", ".csv", ".tsv", ".xlsx", ".rda", ".rdata", ".rds")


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
        names = [name if name in self.models else _without_brackets(name) for name in names]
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
        return _numbered(self._as_written(location))

    def program(self, source: Source, folder: Path) -> Contents:
        return _numbered(self._program(source, folder, "model"))

    def _as_written(self, location: Location) -> Contents:
        path = Path(location)
        if path.suffix.lower() in _NOT_MODELS:
            raise MptError(
                f"`{path}` is a data file, but a model is needed here",
                help="models are .mpt, .eqn, .model, .txt or .bmpt files",
            )
        if is_project(path):
            return self.read_so_far.setdefault(path.resolve(), _project(path))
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

    def _program(self, source: Source, folder: Path, default_name: str) -> Contents:
        module = evaluate(
            source, lambda path, name: self._as_written(folder / path).one(name), default_name
        )
        return Contents(source.name, module.models, module)

    def _by_format(self, source: Source, path: Path) -> Contents:
        suffix = path.suffix.lower()
        read = FORMATS[suffix].read if suffix in FORMATS else read_by_contents
        if read is None:
            raise MptError(f"mptalg writes {suffix} files, but does not read them")
        if suffix == ".mpt" or (read is read_by_contents and _looks_like_program(source)):
            return self._program(source, path.parent, path.stem)
        return Contents(source.name, {path.stem: attrs.evolve(read(source), name=path.stem)})


def _project(path: Path) -> Contents:
    project = read_project(path)
    model = where(read_eqn(project.equations), project.constraints)
    return Contents(str(path), {path.stem: attrs.evolve(model, name=path.stem)})


def _looks_like_program(source: Source) -> bool:
    code = (span.text for span, _ in lines_of(Source("", source.text[:_SAMPLE])))
    return any("?" in text or (text.startswith("model ") and "=" in text) for text in code)


def _numbered(contents: Contents) -> Contents:
    """Put the numbered categories of `.eqn` files in order, once no program can build on them.

    What a program builds from such a file follows the file's lines, and its trees never move:
    tables and sample sizes that were written for the program keep their meaning.
    """
    models = {}
    for name, model in contents.models.items():
        ordered = by_number(model)
        moves_trees = list(ordered.layout) != list(model.layout)
        models[name] = model if contents.module and moves_trees else ordered
    return contents._replace(models=models)


def _without_brackets(name: str) -> str:
    """`binomial[3]` is the model `binomial_3`."""
    return re.sub(r"\s*[\[,]\s*", "_", name[:-1].rstrip()) if name.endswith("]") else name
