"""The lists of numbers in `--n` and `--at`."""

from __future__ import annotations

import re
from fractions import Fraction

from mptalg.errors import MptError, Source, Span


def _items(text: str, option: str, example: str) -> list[tuple[str | None, Fraction]]:
    """Numbers, or `name=number` pairs, between commas."""
    items = []
    start = 0
    for piece in text.split(","):
        name, _, number = piece.rpartition("=")
        try:
            items.append(
                (
                    name.strip().strip("`") or None,
                    Fraction(number if "e" not in number.lower() else float(number)),
                )
            )
        except (ValueError, ZeroDivisionError, OverflowError):
            span = Span(
                Source(option, text), start + len(piece) - len(number.lstrip()), start + len(piece)
            )
            raise MptError(
                f"expected a number, found `{number.strip()}`", span, f"write {example}"
            ) from None
        start += len(piece) + 1
    names = [name for name, _ in items]
    if any(names) and (None in names or len(set(names)) < len(names)):
        raise MptError(
            f"{option} needs a different name for every number, or none", help=f"write {example}"
        )
    return items


def sizes_of(text: str | None, option: str = "--n") -> list[float] | dict[str, float] | None:
    if text is None:
        return None
    items = _items(text, option, f"{option} 250,250,500 or {option} old=100,new=50")
    if items[0][0] is None and any(re.fullmatch(r"0\d\d", piece) for piece in text.split(",")[1:]):
        raise MptError(
            f"{option} {text} looks like a number with a thousands separator",
            help="commas separate the trees: write 1000",
        )
    sizes = [(name, int(size) if size.denominator == 1 else float(size)) for name, size in items]
    return {name: size for name, size in sizes if name} or [size for _, size in sizes]


def point_of(text: str | None) -> dict[str, Fraction]:
    items = _items(text, "--at", '--at "D=0.6, g=1/2"') if text else []
    if items and items[0][0] is None:
        raise MptError("--at needs the name of each parameter", help='write --at "D=0.6, g=1/2"')
    return {name: value for name, value in items if name}
