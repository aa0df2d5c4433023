"""The formats of model files other than `.mpt`. A new one is a module and a line here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from mptalg.core.model import Model
from mptalg.errors import Source
from mptalg.formats.models import easy, equations, latex, prefix
from mptalg.formats.models.lines import Written


class ModelFormat(NamedTuple):
    name: str
    read: Callable[[Source], Model] | None
    write: Callable[[Model], Written]


def read_by_contents(source: Source) -> Model:
    """For suffixes that people give to files of any of these kinds."""
    if prefix.has_numbered_leaves(source):
        return prefix.read_numbered(source)
    if prefix.looks_like_prefix(source):
        return prefix.read_prefix(source)
    read = equations.read_eqn if equations.looks_like_eqn(source) else easy.read_easy
    return read(source)


FORMATS: Mapping[str, ModelFormat] = {
    ".eqn": ModelFormat("equations", equations.read_eqn, equations.write_eqn),
    ".model": ModelFormat("MPTinR's easy format", read_by_contents, easy.write_easy),
    ".txt": ModelFormat("MPTinR's easy format", read_by_contents, easy.write_easy),
    ".bmpt": ModelFormat("prefix strings", prefix.read_prefix, prefix.write_prefix),
    ".tex": ModelFormat("LaTeX", None, latex.write_latex),
}
