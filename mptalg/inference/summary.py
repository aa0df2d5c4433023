"""The fits of many data sets in one: the summed G², and how the estimates are spread."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping
from fractions import Fraction

import attrs
import numpy as np

from mptalg.core.arrays import Flags, Floats
from mptalg.core.results import Row, Tabular, cell_text
from mptalg.errors import plural
from mptalg.inference import sparse
from mptalg.inference.estimates import Estimates

# At 0 or 1 the mean of G² depends on true values that the data do not show. In simulations it was
# misjudged by up to about this for each such fit, and many of them can err in one direction.
_UNKNOWN_BIAS = 0.2


@attrs.frozen(repr=False)
class Summary(Tabular):
    """It has a row for each parameter."""

    model: str
    datasets: int
    g2: float
    df: int
    p: float
    """Of the hypothesis that the model holds for every data set."""
    method: str | None
    chi_square_p: float
    """The tail of the chi-square with `df`, whatever the counts are."""
    mean: Mapping[str, float]
    sd: Mapping[str, float]
    """Of the estimates, so it includes their sampling errors."""
    determined: Mapping[str, int]
    """The number of data sets that give a finite estimate. The others are left out."""
    notes: tuple[str, ...]
    aliases: frozenset[str] = frozenset()
    """The names that only repeat a parameter or have a fixed value."""

    def rows(self) -> Iterator[Row]:
        for name, mean in self.mean.items():
            count = self.determined[name]
            yield {"parameter": name, "mean": mean, "sd": self.sd[name], "datasets": count}

    def printed_rows(self, long: bool = False) -> Iterator[Row]:
        keys = "model", "datasets", "g2", "df", "p", "method", "notes"
        summed = {key: getattr(self, key) for key in keys}
        return ({**x, "summed": summed} for x in self.rows() if x["parameter"] not in self.aliases)

    def __repr__(self) -> str:
        figures = f"G² = {cell_text(self.g2)}, df = {self.df}, p = {cell_text(self.p)}"
        head = f"{plural(self.datasets, 'data set')}: {figures}"
        return "\n".join([head, Tabular.__repr__(self), *self.notes])


def summary(fits: Estimates, p: Floats, held: Flags) -> Summary:
    """`p` is that of each fit, and `held` says which are held by an order or a bound."""
    values = np.where(np.isfinite(fits.estimates.array), fits.estimates.array, np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All-NaN columns.
        columns = np.nanmean(values, axis=0), np.nanstd(values, axis=0, ddof=1)
    mean, sd, determined = (
        dict(zip(fits.estimates.names, column.tolist()))
        for column in (*columns, np.isfinite(values).sum(axis=0))
    )
    total_p, method, notes = _joint_p(fits, p, held)
    g2, df = float(fits.g2.sum()), int(fits.df.sum())
    plain = float(sparse.chi_square_tail(np.array(g2), df)) if df else math.nan
    bound = fits.model.constraints.bound_names
    aliases = frozenset(x for x, meaning in bound.items() if isinstance(meaning, str | Fraction))
    figures = g2, df, total_p, method, plain
    return Summary(fits.model.name, len(fits), *figures, mean, sd, determined, notes, aliases)


def _joint_p(fits: Estimates, p: Floats, held: Flags) -> tuple[float, str | None, tuple[str, ...]]:
    from scipy.special import chdtri

    tested, df = fits.df > 0, fits.df.sum(keepdims=True)
    if not tested.any():
        return math.nan, None, ()
    if held.any():
        return math.nan, None, ("the sum has no p, as an order or a bound holds some estimates",)
    if fits.spreads:
        rows, sums = fits.data.by_person()
        if len(np.unique(rows.persons())) < len(sums):
            return math.nan, None, ("the sum has no p, as the data sets share persons",)
        # Each p as the chi-square that would have given it (Lancaster, 1961).
        joint = sparse.chi_square_tail(chdtri(fits.df[tested], p[tested]).sum(), int(df[0]))
        return float(joint), "rao-scott", ()
    # Small errors of the chi-square add up over many data sets, and so do their corrections.
    excess = sparse.excess_cumulants(fits.likelihood, fits.optimum.theta[tested], fits.n[tested])
    g2, total = fits.g2.sum(keepdims=True), excess.sum(axis=0)[None]
    bounded = int(fits.on_boundary.sum())
    total[0, 1] += (_UNKNOWN_BIAS * bounded) ** 2
    tail = sparse.matched_tail(total, g2, df + fits.stopped.sum() if bounded else df)
    if not bounded:
        return float(tail.p[0]), "moments" if tail.corrected[0] else "chi-square", ()
    note = f"p allows for {plural(bounded, 'fit')} with an estimate at 0 or 1, and may be too large"
    return float(tail.p[0]), "moments", (note,)
