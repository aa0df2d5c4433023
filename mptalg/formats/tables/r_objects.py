"""Tables in R's .rda, .RData and .rds files. Those are parsed, and nothing in them is run."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

from mptalg.core import limits
from mptalg.errors import MptError
from mptalg.formats.files import read_bytes
from mptalg.formats.tables.cells import cell_text, is_number
from mptalg.formats.tables.grids import Grid
from mptalg.formats.tables.objects import Columns, columns_grid

_Object: TypeAlias = Any
"""A node of the parser's tree. The library's own conversion fails on matrix columns."""
_ATOMIC = ("LGL", "INT", "REAL", "STR")
_NUMERIC = ("INT", "REAL")


def r_grids(path: Path) -> dict[str, Grid]:
    """Each data frame, matrix and vector of numbers by its name, also inside a plain list."""
    content = read_bytes(path, limits.TABLE_SIZE)
    try:
        import rdata
    except ImportError:
        raise MptError(
            f"reading {path.suffix} files needs the package rdata", help="pip install 'mptalg[r]'"
        ) from None
    with warnings.catch_warnings(action="ignore"):
        try:
            parsed = rdata.parser.parse_data(content)
            return dict(_Walker(path, parsed.extra.encoding or "utf-8").file(parsed.object))
        except MptError:
            raise
        except Exception as error:  # The parser passes on whatever a damaged file leads to.
            raise MptError(
                f"`{path}` is not a readable R data file ({error})",
                help="in R, write the table alone with saveRDS or write.csv",
            ) from None


def _kind(node: _Object) -> str:
    return str(node.info.type.name)


def _referent(node: _Object) -> _Object:
    return node.referenced_object if _kind(node) == "REF" else node


class _Walker:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.encoding = path, encoding

    def file(self, root: _Object) -> Iterator[tuple[str, Grid]]:
        """`save` writes a list of named objects, and `saveRDS` one object."""
        objects = self._pairs(root) if _kind(root) in ("LIST", "NILVALUE") else {"": root}
        found: dict[str, _Object] = {}
        for name, node in objects.items():
            attributes = self._pairs(node.attributes)
            if _kind(node) == "VEC" and "class" not in attributes:
                keys = self._names(attributes.get("names"), len(node.value))
                found |= {f"{name}${k}" if name else k: x for k, x in zip(keys, node.value)}
            else:
                found[name] = node
        # Beside a real table, a loose vector is hardly ever the counts.
        tables = {name: node for name, node in found.items() if self._is_table(node)}
        for name, node in (tables or found).items():
            title = f"{self.path}, object `{name}`" if name else str(self.path)
            if (grid := self._grid(title, node)) is not None and len(grid):
                yield name, grid

    def _is_table(self, node: _Object) -> bool:
        return self._is_frame(node) or len(self._shape(node)) == 2

    def _is_frame(self, node: _Object) -> bool:
        classes = self._pairs(node.attributes).get("class")
        return _kind(node) == "VEC" and classes is not None and "data.frame" in self._cells(classes)

    def _shape(self, node: _Object) -> list[int]:
        dim = self._pairs(node.attributes).get("dim")
        return [] if dim is None or _kind(node) not in _ATOMIC else list(map(int, self._cells(dim)))

    def _grid(self, title: str, node: _Object) -> Grid | None:
        attributes = self._pairs(node.attributes)
        if self._is_frame(node):
            names = attributes.get("row.names")
            named = names is not None and _kind(names) == "STR"
            rows = [("", self._cells(names))] if named else []
            return columns_grid(title, rows + self._columns("", node))
        shape = self._shape(node)
        if len(shape) > 2 or _kind(node) not in (_ATOMIC if shape else _NUMERIC):
            return None
        if "levels" in attributes:
            return None
        cells, height = self._cells(node), shape[0] if len(shape) == 2 else 1
        limits.ROWS.check(height)
        row_names, names = [None, None, *self._dimnames(node)][-2:]
        if not shape and "names" in attributes:
            names = self._cells(attributes["names"])
        if names is not None:
            columns = [(str(x), cells[k * height : (k + 1) * height]) for k, x in enumerate(names)]
            return columns_grid(title, [("", row_names), *columns] if row_names else columns)
        if row_names and not any(is_number(cell_text(name)) for name in row_names):
            cells = [*row_names, *cells]
        lines = ([cell_text(x) or "NA" for x in cells[k::height]] for k in range(height))
        return Grid.of(title, enumerate(lines, 1))

    def _columns(self, name: str, node: _Object) -> Columns:
        """The columns of a matrix `y` are `y.a`, `y.b`, as R writes them."""
        prefix = f"{name}." if name else ""
        if self._is_frame(node):
            names = self._names(self._pairs(node.attributes).get("names"), len(node.value))
            return [
                x for key, part in zip(names, node.value) for x in self._columns(prefix + key, part)
            ]
        if _kind(node) not in _ATOMIC or len(shape := self._shape(node)) > 2:
            return []
        cells = self._cells(node)
        if len(shape) < 2 or shape[1] == 1:
            return [(name, cells)]
        height, width = shape
        keys = (self._dimnames(node) or [None])[-1] or range(1, width + 1)
        return [(f"{prefix}{x}", cells[k * height : (k + 1) * height]) for k, x in enumerate(keys)]

    def _dimnames(self, node: _Object) -> list[list[Any] | None]:
        dimnames = self._pairs(node.attributes).get("dimnames")
        parts = [] if dimnames is None else dimnames.value
        return [self._cells(part) if _kind(part) == "STR" else None for part in parts]

    def _names(self, node: _Object | None, count: int) -> list[str]:
        names = [None] * count if node is None else self._cells(node)
        return [name or str(k) for k, name in enumerate(names, 1)]

    def _cells(self, node: _Object) -> list[Any]:
        """With None for NA, and a factor's levels for its codes."""
        if _kind(node) == "STR":
            return list(map(self._text, node.value))
        cells = [None if x != x else x for x in node.value.tolist()]
        if _kind(node) == "LGL":
            return [x if x is None else str(bool(x)).upper() for x in cells]
        if (levels := self._pairs(node.attributes).get("levels")) is not None:
            names = self._cells(levels)
            return [x if x is None else names[int(x) - 1] for x in cells]
        return cells

    def _text(self, node: _Object) -> str | None:
        from rdata.parser import CharFlags

        if node.value is None:
            return None
        flags = CharFlags(node.info.gp & (CharFlags.UTF8 | CharFlags.LATIN1))
        encoding = {CharFlags.UTF8: "utf-8", CharFlags.LATIN1: "cp1252"}.get(flags, self.encoding)
        return str(node.value.decode(encoding, "replace"))

    def _pairs(self, node: _Object | None) -> dict[str, _Object]:
        """A list with tags, as of attributes or of the objects in a file."""
        pairs = {}
        while node is not None and _kind(node) == "LIST":
            (value, following), tag = node.value, _referent(node.tag)
            pairs[str(self._text(tag.value))] = _referent(value)
            node = following
        return pairs
