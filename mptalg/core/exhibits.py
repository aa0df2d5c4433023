"""A table as people see it, with its footnotes, and cut to a width."""

from __future__ import annotations

import itertools
import math
import os
import shutil
import string
import sys
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from mptalg.errors import display_width, printable

GAP = 2
"""Spaces between columns."""
_NARROWEST_TEXT = 24
"""Text that is broken into narrower lines is harder to read than a second block of columns."""
_KEYS = ("model", "dataset", "parameter", "tree", "category")
"""Columns that say what a row is about. Each block of a wide table repeats them."""
_SETTINGS = ("model", "against", "dataset", "method")
"""Columns that often have one value throughout."""


@attrs.frozen
class Interval:
    low: float
    high: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))


class Small(float):
    """A number of which fixed decimals would show too little."""


@attrs.frozen
class Exhibit:
    columns: Mapping[str, Sequence[Any]]
    """The cells under each name. None and NaN are missing values, and "" is a blank."""
    marks: Sequence[str]
    """For each row, the letters of its footnotes."""
    footnotes: Mapping[str, str]
    """By letter."""
    remarks: Sequence[str] = ()
    """What holds for the whole table."""
    caption: str = ""
    own: Collection[str] = ()
    """The columns that users have named, such as those of parameters."""

    @classmethod
    def of(
        cls, rows: Iterable[Mapping[str, Any]], caption: str = "", remarks: Iterable[str] = ()
    ) -> Exhibit:
        """From rows of single values and `notes`. Columns that are empty throughout are dropped."""
        rows = list(rows)
        notes = [_notes(row) for row in rows]
        distinct = dict.fromkeys(itertools.chain(*notes))
        common = [text for text in distinct if all(text in own for own in notes)]
        letters = dict(zip((text for text in distinct if text not in common), _letters()))
        names = dict.fromkeys(name for row in rows for name in row if name != "notes")
        columns = {name: [row.get(name) for row in rows] for name in names}
        return cls(
            {name: x for name, x in columns.items() if any(c is not None and c != "" for c in x)},
            [",".join(sorted(letters[text] for text in own if text in letters)) for own in notes],
            {letter: text for text, letter in letters.items()},
            [*remarks, *common],
            caption,
        )

    def __len__(self) -> int:
        return len(self.marks)

    def is_text(self, name: str) -> bool:
        """Text is set to the left, and numbers to the right."""
        return any(isinstance(cell, str | bool) and cell != "" for cell in self.columns[name])

    def condensed(self) -> Exhibit:
        """With a remark in place of the settings in which all rows agree."""
        same = {
            name: cells[0]
            for k, (name, cells) in enumerate(self.columns.items())
            if name in _SETTINGS and name not in self.own and (k > 0 or len(self) > 1)
            if all(cell == cells[0] for cell in cells)
        }
        remark = "; ".join(f"{name}: {value}" for name, value in same.items())
        return attrs.evolve(
            self,
            columns={name: cells for name, cells in self.columns.items() if name not in same},
            remarks=[remark, *self.remarks] if same else self.remarks,
        )

    def blocks(self, widths: Mapping[str, int], room: int) -> list[dict[str, int]]:
        """The columns of each block that fits the room, with the widths that they get there."""
        if (single := self._narrowed(widths, room)) is not None:
            return [single]
        names = list(widths)
        keys = list(itertools.takewhile(_KEYS.__contains__, names)) or names[:1]
        # A model's name that is the same in all rows identifies none.
        repeated = [x for x in keys if len(set(map(str, self.columns[x]))) > 1] or keys[-1:]
        # Even the key columns and one more must fit.
        most = max(room // (len(keys) + 1) - GAP, 1)
        capped = {x: min(w, most) if self.is_text(x) else w for x, w in widths.items()}
        blocks = [{name: capped[name] for name in keys}]
        for name in names[len(keys) :]:
            if _total([*blocks[-1].values(), capped[name]]) > room and blocks[-1].keys() - keys:
                blocks.append({key: capped[key] for key in repeated})
            blocks[-1][name] = capped[name]
        return blocks

    def _narrowed(self, widths: Mapping[str, int], room: int) -> dict[str, int] | None:
        """With the widest texts broken into lines, if that is enough."""
        texts = set(filter(self.is_text, widths))
        for most in range(room, min(_NARROWEST_TEXT, room) - 1, -1):
            capped = {x: min(w, most) if x in texts else w for x, w in widths.items()}
            if _total(capped.values()) <= room:
                return capped
        return None

    def text(self, width: int | None = None) -> str:
        """For a terminal of this width."""
        texts = {x: [printable(x), *map(cell_text, cells)] for x, cells in self.columns.items()}
        widths = {name: max(map(display_width, cells)) for name, cells in texts.items()}
        marks = ["", *(f"[{letters}]" if letters else "" for letters in self.marks)]
        margin = max(map(len, marks)) + GAP if self.footnotes else 0
        if width is not None and _total(widths.values()) > width - margin:
            shorter = self.condensed()
            if 0 < len(shorter.columns) < len(self.columns):
                return shorter.text(width)
        blocks = [widths] if width is None or not widths else self.blocks(widths, width - margin)
        lines = [wrapped(self.caption, width)] if self.caption else []
        lines.append("\n\n".join("\n".join(self._lines(texts, x, marks)) for x in blocks))
        lines += (wrapped(text, width) for text in self.remarks)
        lines += (wrapped(f"[{x}] {text}", width) for x, text in self.footnotes.items())
        return "\n".join(lines)

    def _lines(
        self, texts: Mapping[str, Sequence[str]], widths: Mapping[str, int], marks: Sequence[str]
    ) -> Iterator[str]:
        lefts = list(map(self.is_text, widths))
        for mark, *cells in zip(marks, *map(texts.__getitem__, widths)) if widths else ():
            pieces = [*map(_broken, cells, widths.values()), [mark]]
            for *parts, last in itertools.zip_longest(*pieces, fillvalue=""):
                padded = map(_padded, parts, widths.values(), lefts)
                yield (" " * GAP).join([*padded, last]).rstrip()


def _notes(row: Mapping[str, Any]) -> Sequence[str]:
    notes = row.get("notes") or ()
    return [notes] if isinstance(notes, str) else list(dict.fromkeys(notes))


def _letters() -> Iterator[str]:
    for size in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_lowercase, repeat=size))


def _total(widths: Iterable[int]) -> int:
    return sum(width + GAP for width in widths) - GAP


def _padded(text: str, width: int, left: bool) -> str:
    padding = " " * (width - display_width(text))
    return text + padding if left else padding + text


def _broken(text: str, width: int) -> list[str]:
    if display_width(text) <= width:
        return [text]
    # textwrap counts characters, and those of some scripts take two columns.
    size = width if display_width(text) <= len(text) else width // 2
    return textwrap.wrap(text, max(size, 1), break_on_hyphens=False)


def terminal_width() -> int | None:
    """None for a pipe or a file, whose reader wants each row on one line, unless COLUMNS is set."""
    if "COLUMNS" not in os.environ and not (sys.stdout and sys.stdout.isatty()):
        return None
    return max(shutil.get_terminal_size().columns, _NARROWEST_TEXT)


def wrapped(text: str, width: int | None) -> str:
    """Prose in lines of this width, which do not break a figure such as `df = 2`."""
    if width is None:
        return printable(text)
    glued = printable(text).replace(" = ", "\0=\0").replace(" < ", "\0<\0")
    glued = glued.replace("ln L", "ln\0L")
    return "\n  ".join(_broken(glued, width - GAP) if len(glued) > width else [glued]).replace(
        "\0", " "
    )


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def cell_text(value: Any) -> str:
    if is_missing(value):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Small):
        return f"{value:.2e}"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 5e-5 else f"{value + 0.0:.4f}"
    if isinstance(value, Interval):
        return "-" if all(map(is_missing, value)) else f"[{', '.join(map(cell_text, value))}]"
    return printable(str(value))
