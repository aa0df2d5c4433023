"""Results as text and as files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from mptalg.api import session
from mptalg.api.explaining import Explanation, write_explanations
from mptalg.core.exhibits import Exhibit, cell_text, terminal_width, wrapped
from mptalg.core.results import MOST_IN_DETAIL, Row, Tabular, exhibit, lengthened
from mptalg.core.signatures import checks_arguments
from mptalg.formats.files import Location
from mptalg.formats.reports import rows as formats
from mptalg.formats.reports import studies
from mptalg.formats.reports.json_rows import json_lines
from mptalg.formats.reports.registry import report_format

__all__ = [
    "MOST_IN_DETAIL",
    "Exhibit",
    "Row",
    "cell_text",
    "check_report",
    "exhibit",
    "is_for_print",
    "json_lines",
    "lengthened",
    "report",
    "studies",
    "terminal_width",
    "wrapped",
]


def check_report(path: Location) -> None:
    """Refuse a path that `report` would refuse, before there is any work to lose."""
    report_format(session.check_target(path))


def is_for_print(path: Location) -> bool:
    return report_format(Path(path)).for_print


@checks_arguments
def report(
    path: Location, *results: Tabular | Iterable[Row] | Explanation, long: bool = False
) -> None:
    """Write these results to one file, in the format of its suffix.

    `long` gives a row for each parameter of a fit.
    """
    explanations = [x for x in results if isinstance(x, Explanation)]
    if explanations and len(explanations) == len(results):
        return write_explanations(path, explanations)
    printed = is_for_print(path)

    def rows_of(result: Tabular | Iterable[Row] | Explanation) -> Iterable[Row]:
        if printed and isinstance(result, Tabular):
            return result.printed_rows(long)
        return result.rows() if isinstance(result, Tabular | Explanation) else result

    groups = list(map(rows_of, results))
    return formats.write_rows(
        map(lengthened, groups) if long else groups, session.check_target(path)
    )
