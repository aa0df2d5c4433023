"""Rows of totals and means, which would count every person again."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.formats.tables.body import Body
from mptalg.formats.tables.cells import MISSING
from mptalg.formats.tables.matching import is_summary, loose

_PLAINLY = re.compile(
    r"(grand_?|sub_?)?totals?|sum|summe|(ins)?gesamt|mean|mittelwert|median|stdev"
)
"""Words that no person or condition is called. One may well be called `all` or `average`."""
_STATISTIC = re.compile(r"m|mw|n|sd|se|sem|std(ev)?|var(iance)?|m(e)?d(ia)?n|min(imum)?|max(imum)?")
"""Words that mark a summary only beside one, or with fractions: they may be a person's initials."""
_ROUNDING = 0.5
"""A mean may be shown as a whole number."""
_TELLING_TOTAL = 20
"""With fewer observations, a row can equal the sum of the others by chance."""
_MOST_SUMMARIES = 100
"""A word in more rows than this names a condition."""


def summary_rows(
    body: Body, rows: Ints, labels: Sequence[int], counts: Floats, wanted: Flags, vouched: bool
) -> Flags:
    """Which data sets sum up the others. One that is `wanted` and may do so is refused.

    Each data set starts at its entry of `rows`, and the columns `labels` say what it is.
    `vouched` means that the user has picked the data sets by number.
    """
    words = _marks(body, rows, labels)
    found = np.zeros(len(counts), np.bool_)
    marked = sorted(k for k, word in words.items() if not _STATISTIC.fullmatch(loose(word)))
    plain = np.delete(counts, list(words), axis=0)
    if not len(plain):
        return found
    others = [plain, np.delete(counts, marked, axis=0)]
    for k, word in words.items():
        fractions = bool((counts[k] % 1).any()) and not (plain % 1).any()
        named = is_summary(word) or loose(word) in ("m", "mw")
        named |= fractions
        found[k] = (fractions and word not in MISSING) or any(
            (len(part) > 1 or named) and _sums_up(counts[k], part, named) for part in others
        )
    for k in sorted(words.keys() - set(marked)):
        found[k] |= k > 0 and found[k - 1] and words.keys() >= set(range(k, len(counts)))

    def refuse(k: int, cause: str) -> None:
        if wanted[k] and not vouched:
            number = k + 1 - int(found[:k].sum())
            raise body.error(
                int(rows[k]),
                cause,
                f'remove it, or leave it out with --select "dataset != {number}"; '
                'to keep every row, use --select "dataset > 0"',
            )

    for k in sorted(words):
        if found[k]:
            continue
        telling = is_summary(words[k]) or (k in marked and counts[k].sum() >= _TELLING_TOTAL)
        if telling and _is_subtotal(counts, k):
            refuse(k, "this is a subtotal of the rows beside it")
        elif _PLAINLY.fullmatch(loose(words[k])):
            refuse(k, "this looks like a summary row, but does not sum up the other rows")
    kept = np.flatnonzero(~found)
    if len(kept) > 2:
        total = counts[kept].sum(axis=0)
        for k in kept[[0, -1]].tolist():
            if counts[k].sum() >= _TELLING_TOTAL and _equal(2 * counts[k], total):
                refuse(k, "this row could be a data set, or the total of the others")
    return found


def _marks(body: Body, rows: Ints, labels: Sequence[int]) -> dict[int, str]:
    """The data sets whose label may mark a summary, each with that label."""
    words: dict[int, str] = {}
    for column in reversed(labels):
        codes = body.codes(column)[rows]
        for code, text in body.levels(column).items():
            if text.isdecimal():
                continue
            unnamed = text in MISSING and column == labels[0]
            statistic = _STATISTIC.fullmatch(loose(text))
            if unnamed or statistic or is_summary(text):
                found = np.flatnonzero(codes == code).tolist()
                if len(found) <= (1 if statistic else _MOST_SUMMARIES):
                    words |= {k: text for k in found if not is_summary(words.get(k, ""))}
    return words


def _equal(first: Floats, second: Floats) -> bool:
    return bool((abs(first - second) <= 1e-12 * second).all())


def _sums_up(row: Floats, others: Floats, named: bool) -> bool:
    total = others.sum(axis=0)
    if _equal(row, total):
        return bool(row.any()) and (named or row.sum() >= _TELLING_TOTAL)
    return named and len(others) > 1 and bool((abs(row - total / len(others)) <= _ROUNDING).all())


def _is_subtotal(counts: Floats, k: int) -> bool:
    """Whether a row is the sum of two or more just above it, or just below it."""
    return bool(counts[k].any()) and any(
        (side.cumsum(axis=0)[1:] == counts[k]).all(axis=1).any()
        for side in (counts[:k][::-1], counts[k + 1 :])
    )
