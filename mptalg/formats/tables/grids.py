"""Tables as rows of text, from CSV, TSV, plain text and xlsx; and their cells as counts."""

from __future__ import annotations

import csv
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mptalg.core import limits
from mptalg.errors import MptError, Source, Span
from mptalg.formats.files import Location, accessing, read_source

_SAMPLE_LINES = 200
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,3})?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,\s'’])\d{3}(\1\d{3})*(?!\1)([.,]\d+)?")


class Line(NamedTuple):
    number: int
    cells: Sequence[str]


class Grid(NamedTuple):
    """Lines that are not empty, with stripped cells and without empty ones at the end."""

    name: str
    lines: Iterator[Line]
    source: Source | None = None
    decimal_point: bool = True
    """Whether a point in a number is known not to separate thousands."""
    headed: bool = False
    """Whether the first line is known to be the header."""

    def error(
        self,
        line: Line,
        message: str,
        column: int | str | None = None,
        help: str | None = None,
        cell: int | None = None,
    ) -> MptError:
        """`column` is what the user calls it, and `cell` the index of the cell to underline."""
        place = f"row {line.number}" + ("" if column is None else f", column {column}")
        if self.source is None:
            return MptError(f"{self.name}, {place}: {message}", help=help)
        rows = self.source.text.split("\n", line.number)
        start, text = (
            sum(map(len, rows[: line.number - 1])) + line.number - 1,
            rows[line.number - 1],
        )
        first, last = 0, len(text) if cell is None else 0
        for value in itertools.islice(
            itertools.chain(line.cells, itertools.repeat("")), 0 if cell is None else cell + 1
        ):
            first = max(text.find(value, last + (not value and last > 0)), last)
            last = first + len(value)
        return MptError(f"{place}: {message}", Span(self.source, start + first, start + last), help)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell))


class Counts(dict[str, float]):
    """The count that each cell's text means. A text that means none raises ValueError."""

    def __init__(self, decimal_point: bool) -> None:
        self.decimal_marks = {"."} if decimal_point else set()
        self.doubtful: dict[str, str] = {}

    def __missing__(self, cell: str) -> float:
        text = cell
        if (grouped := _GROUPED.fullmatch(cell)) and not _NUMBER.fullmatch(cell):
            text = cell.replace(grouped[1], "")
        elif grouped:
            self.doubtful.setdefault(grouped[1], cell)
        if not _NUMBER.fullmatch(text):
            raise ValueError(f"`{cell}` is not a count" if cell else "the cell is empty")
        if not grouped or text != cell:
            self.decimal_marks.update(mark for mark in ".," if mark in text)
        value = float(text.replace(",", "."))
        if not 0 <= value <= limits.SAMPLE_SIZE.most:
            raise ValueError(f"`{cell}` is {'negative' if value < 0 else 'too large'}")
        if len(self) < 100_000:
            self[cell] = value
        return value

    def at(self, grid: Grid, line: Line, k: int, column: str) -> float:
        try:
            return self[line.cells[k] if k < len(line.cells) else ""]
        except ValueError as error:
            remedy = "counts are numbers from 0 up; write 0 for a category that was never observed"
            raise grid.error(line, str(error), column, remedy, k) from None

    def check_marks(self, grid: Grid) -> None:
        """1,234 is a decimal only if another cell shows that the table writes decimals so."""
        for mark, cell in self.doubtful.items():
            if mark not in self.decimal_marks:
                start = grid.source.text.find(cell) if grid.source else -1
                raise MptError(
                    f"`{cell}` could have a decimal mark or a thousands separator",
                    Span(grid.source, start, start + len(cell))
                    if grid.source and start >= 0
                    else None,
                    f"write {cell.replace(mark, '')} or {cell}0",
                )


def lines_from(rows: Iterable[tuple[int, Iterable[str]]]) -> Iterator[Line]:
    for number, row in rows:
        cells = list(map(str.strip, row))
        while cells and not cells[-1]:
            cells.pop()
        # A header may start with a column called "#", but a comment has no further cells.
        if cells and not (cells[0].startswith("#") and len(cells) == 1):
            yield Line(number, cells)


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        text = "" if value != value else str(int(value)) if value.is_integer() else repr(value)
        # A real number must not look like text with a thousands separator.
        return text + "0" * bool(_GROUPED.fullmatch(text))
    return "" if value is None else str(value)


def text_grid(source: Source) -> Grid:
    def split(delimiter: str) -> Callable[[], Iterator[Line]]:
        def rows() -> Iterator[tuple[int, list[str]]]:
            texts = (match[0] for match in re.finditer(r".*\n|.+", source.text))
            if delimiter == " ":
                texts = (" ".join(text.split("#")[0].split()) for text in texts)
            reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
            try:
                for row in reader:
                    yield reader.line_num, row
            except csv.Error as error:
                raise MptError(
                    f"{source.name}, row {reader.line_num}: {error}",
                    help="look for a quote that is not closed",
                ) from None

        return lambda: lines_from(rows())

    def regularity(delimiter: str) -> int:
        widths = Counter(
            len(line.cells) for line in itertools.islice(split(delimiter)(), _SAMPLE_LINES)
        )
        if delimiter in "\t;" and 2 * widths[1] < widths.total():
            # Nothing else explains these in most lines, however uneven the lines are.
            return _SAMPLE_LINES + 1
        return (
            max((count for width, count in widths.items() if width > 1), default=0)
            if delimiter == " "
            else widths.total() - widths[1]
        )

    delimiter = max((x for x in "\t;,| " if x in "\t " or x in source.text), key=regularity)
    return Grid(source.name, split(delimiter)(), source, decimal_point=delimiter == ",")


def file_grids(location: Location) -> dict[str, Callable[[], Grid]]:
    """A way to read each sheet of a workbook, or the one table of a text file."""
    path = Path(location)
    if path.suffix.lower() in (".xls", ".ods", ".sav", ".rds", ".rdata"):
        raise MptError(
            f"mptalg does not read {path.suffix} files", help="save the table as .xlsx or .csv"
        )
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        source = read_source(path, limits.TABLE_SIZE)
        if source.text.count("\n") > limits.ROWS.most:
            limits.ROWS.check(sum(1 for _ in re.finditer(r"[^\s,;].*", source.text)) - 100)
        return {"": lambda: text_grid(source)}
    import openpyxl

    with accessing(path, "read"), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            sheets = {}
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                # Some programs record the wrong extent, which would silently cut off rows.
                sheet.reset_dimensions()
                rows = enumerate(
                    (map(cell_text, row) for row in sheet.iter_rows(values_only=True)), 1
                )
                sheets[sheet.title] = list(lines_from(rows))
        except Exception as error:  # openpyxl passes on whatever zipfile and its XML parser raise.
            raise MptError(f"`{path}` is not a readable xlsx workbook ({error})") from None

    def grid(title: str) -> Callable[[], Grid]:
        return lambda: Grid(f"{path}, sheet `{title}`", iter(sheets[title]), decimal_point=False)

    return {title: grid(title) for title, lines in sheets.items() if lines}
