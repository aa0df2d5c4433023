"""Models from paths and from text, and back to files."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Unpack, overload

from mptalg.algebra import compose
from mptalg.api import session
from mptalg.api.data import constrained, read_study, refuse_without_counts
from mptalg.api.model import (
    Model,
    Models,
    Paths,
    Texts,
    listed,
    listed_paths,
    listed_texts,
    public,
    relations_of,
)
from mptalg.core import limits
from mptalg.core.alignment import distinctly_named
from mptalg.core.constraints import Relation
from mptalg.core.formula import names_in
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError, concerning
from mptalg.formats.files import Location, read_source, source_of, write_files
from mptalg.formats.models import exports
from mptalg.formats.models.reader import Contents, Reader
from mptalg.formats.tables.options import TableOptions
from mptalg.language import prefix
from mptalg.language.formatter import format_program
from mptalg.language.syntax import Syntax
from mptalg.language.unparser import unparse


def _warned(contents: Contents) -> Contents:
    for diagnostic in contents.module.warnings if contents.module else ():
        session.warn(str(diagnostic))
    return contents


def file_contents(path: Location) -> Contents:
    reader = Reader()
    contents = reader.file(path)
    session.protect(*reader.read_so_far)
    return _warned(contents)


def text_contents(text: str | Syntax) -> Contents:
    # The nodes of a tree may come from several texts or from none, so messages quote its own text.
    source = (
        source_of("<text>", text) if isinstance(text, str) else source_of("<syntax>", unparse(text))
    )
    return _warned(Reader().program(source, Path()))


@checks_arguments
def load(path: Location, name: str | None = None) -> Model:
    """A model from a file of any format. The name is needed only if the file has several."""
    return public(file_contents(path).one(name))


@checks_arguments
def load_all(
    path: Paths,
    *,
    names: Texts = (),
    where: Texts = (),
    restrictions: Paths = (),
    required: bool = True,
    counts: Any = None,
    **table: Unpack[TableOptions],
) -> dict[str, Model]:
    """The models of one file or of several, by name: all of them, or those in `names`.

    Each gets the constraints in `where` and in the `restrictions` files. Unless models are
    `required`, a program that has only claims gives none. If a constraint names a parameter of
    the `conditions` of `counts`, the models come with those conditions.
    """
    files = [file_contents(one) for one in listed_paths(path)]
    if not required and not names and all(map(_has_only_claims, files)):
        return {}
    found = [(contents.name, public(model)) for contents in files for model in contents.pick()]
    uses = Counter(model.name for _, model in found)
    everything = distinctly_named(
        [m.named(f"{Path(owner)}:{m.name}") if uses[m.name] > 1 else m for owner, m in found]
    )
    title = ", ".join(contents.name for contents in files)
    picked = Contents(title, {model.name: model for model in everything}).pick(listed_texts(names))
    relations = relations_of(listed_texts(where), listed_paths(restrictions), "--where")
    if counts is None:
        refuse_without_counts(table)
    known = {name for model in picked for name in model.known_parameters}
    late = [
        relation
        for relation in relations
        if table.get("conditions")
        and not known.issuperset([*names_in(relation.left), *names_in(relation.right)])
    ]
    early = [relation for relation in relations if relation not in late]
    models = _each(list(map(public, picked)), lambda model: _where(model, early))
    if late:
        copied, data = read_study(list(models.values()), counts, table)
        models = _each(copied, lambda model: constrained(model, late, data))
    return models


def _where(model: Model, relations: Sequence[Relation]) -> Model:
    return public(compose.where(model, relations)) if relations else model


def _each(models: Sequence[Model], change: Callable[[Model], Model]) -> dict[str, Model]:
    changed = {}
    for model in models:
        with concerning(model.name if len(models) > 1 else None):
            changed[model.name] = change(model)
    return changed


def _has_only_claims(contents: Contents) -> bool:
    return not contents.models and contents.module is not None and contents.module.has_claims


@checks_arguments
def parse(text: str | Syntax, name: str | None = None) -> Model:
    """A model from `.mpt` text or its syntax tree: a program, or one bare expression."""
    return public(text_contents(text).one(name))


@checks_arguments
def bmpt(text: str) -> Model:
    """A tree from a prefix string, such as `"abABC"`."""
    return public(prefix.bmpt(text))


class Formatted(NamedTuple):
    path: Path
    text: str
    changed: bool


@overload
def fmt(text: str) -> str: ...
@overload
def fmt(text: os.PathLike[str] | list[Path], *, write: bool = False) -> list[Formatted]: ...
@checks_arguments
def fmt(text: Paths, *, write: bool = False) -> str | list[Formatted]:
    """`.mpt` text with regular spacing and indentation. Comments stay.

    A `Path` or a list of paths gives a result for each file, and `write` rewrites the files.
    """
    if isinstance(text, str):
        if write:
            raise MptError("only files can be rewritten", help="give a `Path`, or a list of paths")
        return format_program(source_of("<text>", text))
    results = [_formatted(Path(path)) for path in listed_paths(text)]
    if write:
        write_files({one.path: [one.text] for one in results if one.changed})
    return results


def _formatted(path: Path) -> Formatted:
    if path.suffix.lower() != ".mpt":
        raise MptError(f"`{path}` is not a .mpt file", help="`mptalg convert` makes one of it")
    source = read_source(path, limits.FILE_SIZE)
    text = format_program(source)
    return Formatted(path, text, text != source.text)


@checks_arguments
def save(models: Models, path: Location, *, overwrite: bool = False) -> list[Path]:
    """Write in the format of the suffix, and return the files written.

    Constraints that the format cannot hold go to a `.restr` file beside it.
    """
    result = exports.export(listed(models), path)
    for target in result.files:
        session.check_target(target)
    result.write(overwrite)
    for note in result.notes:
        session.note(note, urgent=True)
    return list(result.files)


@checks_arguments
def convert(
    source: Location,
    target: Location,
    *,
    names: Texts = (),
    where: Texts = (),
    restrictions: Paths = (),
    overwrite: bool = False,
) -> list[Path]:
    """`load_all`, then `save`. No file that was read is ever replaced."""
    with session.guarding():
        models = load_all(source, names=names, where=where, restrictions=restrictions)
        return save(models, target, overwrite=overwrite)
