"""Rows as a JSON list."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mptalg.core.results import Row


def json_text(value: Any) -> str:
    """Strict JSON: NaN becomes null, and an infinity 1e999, which parsers read as infinite."""
    if isinstance(value, float):
        return "null" if math.isnan(value) else repr(float(value)).replace("inf", "1e999")
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{json.dumps(str(k))}: {json_text(v)}' for k, v in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(json_text, value))}]"
    return json.dumps(value)


def json_lines(rows: Iterable[Row], resumed: bool = False) -> Iterator[str]:
    """A list with a row on each line. Commas lead, so that each line is final once written."""
    for row in rows:
        yield f"{',' if resumed else '['}{json_text(row)}\n"
        resumed = True
    yield "]\n" if resumed else "[]\n"


def write_json(rows: Iterable[Row], names: Sequence[str]) -> Iterator[str]:
    return json_lines(rows)


def read_json(text: str) -> list[Row]:
    rows = json.loads(text)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError("it is not a list of rows")
    return rows


def complete_json(written: bytes) -> tuple[bytes, int]:
    kept = written[: written.rfind(b"\n") + 1].removesuffix(b"]\n")
    return kept, kept.count(b"\n")
