"""The formats of reports. A new one is a module and a line here."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mptalg.core.results import Row
from mptalg.errors import MptError
from mptalg.formats.reports import csv_rows, json_rows, latex, markdown, workbook


class Stream(NamedTuple):
    """What a format needs to hold a survey, which is appended to and read again."""

    lines: Callable[[Iterable[Row], bool], Iterable[str]]
    """From rows, and whether the file has some already."""
    complete: Callable[[bytes], tuple[bytes, int]]
    """The part of an interrupted file that can be continued, and the number of its rows."""
    read: Callable[[str], list[Row]]


class ReportFormat(NamedTuple):
    write: Callable[[Iterable[Row], Sequence[str]], Iterable[str] | bytes]
    """From rows and the names of all their columns."""
    stream: Stream | None = None
    for_print: bool = False
    """Whether it holds tables for people, and not only values."""


FORMATS: Mapping[str, ReportFormat] = {
    ".csv": ReportFormat(
        csv_rows.write_csv, Stream(csv_rows.csv_lines, csv_rows.complete_csv, csv_rows.read_csv)
    ),
    ".json": ReportFormat(
        json_rows.write_json,
        Stream(json_rows.json_lines, json_rows.complete_json, json_rows.read_json),
    ),
    ".md": ReportFormat(markdown.write_markdown, for_print=True),
    ".tex": ReportFormat(latex.write_latex, for_print=True),
    ".xlsx": ReportFormat(workbook.write_workbook, for_print=True),
}


def report_format(path: Path) -> ReportFormat:
    if (found := FORMATS.get(path.suffix.lower())) is None:
        raise MptError(
            f"`{path.name}` names no format for a table", help=f"end it in {', '.join(FORMATS)}"
        )
    return found


def stream_format(path: Path) -> Stream:
    if (stream := report_format(path).stream) is None:
        suffixes = (suffix for suffix, entry in FORMATS.items() if entry.stream)
        raise MptError(
            f"`{path.name}` cannot hold a survey", help=f"end it in {' or '.join(suffixes)}"
        )
    return stream
