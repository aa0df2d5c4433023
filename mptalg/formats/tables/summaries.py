"""Rows of totals and means, which would count every person again."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.formats.tables.body import Body
from mptalg.formats.tables.cells import MISSING, is_number
from mptalg.formats.tables.matching import is_summary, loose

_PLAINLY = re.compile(
    r"(grand_?|sub_?)?totals?|sum|summe|(ins)?gesamt|mean|mittelwert|median|stdev"
)
"""Words that no person or condition is called. One may well be called `all` or `average`."""
_STATISTIC = re.compile(r"m|mw|n|sd|se|sem|std(ev)?|var(iance)?|m(e)?d(ia)?n|min(imum)?|max(imum)?")
"""Words that mark a summary only beside one, or with fractions: they may be a person's initials."""
_OF_A_GROUP = re.compile(r".+_(total|sum|summe|ergebnis|mean|average|mittelwert)")
"""How spreadsheets label their subtotals, as in `old Total`."""
_MOST_STATISTICS = 8
"""Rows of means, deviations, extremes and the like that one table has."""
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
        found[k] |= _is_extreme(loose(word), counts[k], plain)
    for k in sorted(words.keys() - set(marked)):
        found[k] |= k > 0 and found[k - 1] and words.keys() >= set(range(k, len(counts)))

    doubts: dict[int, str] = {}
    for k in sorted(words):
        if found[k]:
            continue
        telling = is_summary(words[k]) or (k in marked and counts[k].sum() >= _TELLING_TOTAL)
        if telling and _is_subtotal(counts, k):
            doubts[k] = "this is a subtotal of the rows beside it"
        elif _PLAINLY.fullmatch(loose(words[k])):
            doubts[k] = "this looks like a summary row, but does not sum up the other rows"
    kept = np.flatnonzero(~found)
    doubts = _unlabelled(counts, kept, _words_among_numbers(body, rows, labels)) | doubts
    # All at once, as the user's choice by number settles them all.
    if not vouched and (doubtful := sorted(k for k in doubts if wanted[k])):
        numbers = ", ".join(map(str, np.cumsum(~found)[doubtful].tolist()))
        them = "it" if len(doubtful) == 1 else "such rows"
        raise body.error(
            int(rows[doubtful[0]]),
            doubts[doubtful[0]],
            f'remove {them}, or leave {them} out with --select "dataset != {numbers}"; '
            'to keep every row, use --select "dataset > 0"',
        )
    return found


def _unlabelled(counts: Floats, kept: Ints, strangers: set[int]) -> dict[int, str]:
    """The data sets that may be summaries by their counts, under a word in any language."""
    doubts: dict[int, str] = {}
    if len(kept) <= 2:
        return doubts
    fractional = kept[(counts[kept] % 1).any(axis=1)]
    odd = strangers.intersection(kept.tolist())
    if len(fractional) <= _MOST_STATISTICS:
        odd.update(fractional.tolist())
    if telling := [counts[k] for k in odd if counts[k].sum() >= _TELLING_TOTAL]:
        others = counts[np.setdiff1d(kept, list(odd))]
        if len(others) > 1 and any(_sums_up(row, others, named=True) for row in telling):
            doubts = dict.fromkeys(odd, "this row could be a data set, or a summary of the others")
    total = counts[kept].sum(axis=0)
    for k in kept[[0, -1]].tolist():
        if counts[k].sum() >= _TELLING_TOTAL and _equal(2 * counts[k], total):
            doubts[k] = "this row could be a data set, or the total of the others"
    return doubts


def _words_among_numbers(body: Body, rows: Ints, labels: Sequence[int]) -> set[int]:
    """The few data sets that have a word where the others have a number."""
    found: set[int] = set()
    for column in labels:
        levels = body.levels(column).items()
        words = [code for code, text in levels if not is_number(text) and text not in MISSING]
        if 0 < len(words) <= _MOST_STATISTICS:
            named = np.flatnonzero(np.isin(body.codes(column)[rows], words)).tolist()
            if len(named) == len(words) < len(rows):
                found.update(named)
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
            if unnamed or statistic or is_summary(text) or _OF_A_GROUP.fullmatch(loose(text)):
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


def _is_extreme(word: str, row: Floats, others: Floats) -> bool:
    """Whether a row called `min` or `max` is just that in each column, and so no person."""
    if len(others) < 2 or not word.startswith(("min", "max")):
        return False
    return _equal(row, others.min(axis=0) if word.startswith("min") else others.max(axis=0))


def _is_subtotal(counts: Floats, k: int) -> bool:
    """Whether a row is the sum of two or more just above it, or just below it."""
    return bool(counts[k].any()) and any(
        (side.cumsum(axis=0)[1:] == counts[k]).all(axis=1).any()
        for side in (counts[:k][::-1], counts[k + 1 :])
    )
