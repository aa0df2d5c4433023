"""The test of a model against one that contains it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor

import numpy as np

from mptalg.core.alignment import alignment
from mptalg.core.checks import check_choice, generator
from mptalg.core.counts import Data
from mptalg.core.model import Model
from mptalg.core.results import Row, Table
from mptalg.inference.fitting import RAO_SCOTT
from mptalg.inference.maxima import effect_size
from mptalg.inference.ratio import Ratio, require_nested
from mptalg.inference.resampling import KINDS, SAMPLES, Replicates, Tally, replicates, source_of
from mptalg.inference.sources import Source

_UNCONVERGED = "a fit did not converge, so ΔG² and p may be wrong"


def likelihood_ratio(
    restricted: Model,
    general: Model,
    data: Data,
    samples: int | None = None,
    kind: str = "parametric",
    seed: int = 0,
    executor: Executor | None = None,
) -> Table:
    """ΔG² of each data set, which follows `restricted`.

    p comes from the chi-square, or for persons from F, where that is valid. Otherwise it comes from
    the bootstrap. If that was asked for, the row also has a 95% interval of ΔG² from samples of the
    given kind.
    """
    check_choice(kind, KINDS, "kind of bootstrap")
    require_nested(restricted, general)
    ratio, rng = Ratio.of(restricted, general, data), generator(seed)
    asked, count = (
        samples is not None or kind != "parametric",
        SAMPLES if samples is None else samples,
    )
    inner, effects, entries = ratio.inner, ratio.design_effects, list(_rows(ratio))

    def draws(sources: Sequence[Source]) -> Iterator[Replicates]:
        return replicates(inner.likelihood, general, sources, count, rng, executor)

    rows = np.flatnonzero((asked | ratio.needs_bootstrap) & ~np.isnan(ratio.delta_g2)).tolist()
    nulls = [source_of(inner, k, "parametric", effects.get(k)) for k in rows]
    for k, null in zip(rows, draws(nulls)):
        tally = Tally.of(null, ratio.delta_g2[k])
        entries[k].update(
            p=tally.p,
            method="bootstrap",
            samples=count,
            as_extreme=tally.as_extreme,
            reason=ratio.objection(k) or "it was asked for",
            notes=(*entries[k]["notes"], *tally.notes),
        )
    if asked:
        fitted = ratio.outer.probabilities[:, alignment(general, restricted)]
        sources = [source_of(inner, k, kind, probabilities=fitted[k]) for k in rows]
        for k, drawn in zip(rows, draws(sources)):
            ends = np.quantile(drawn.statistic, [0.025, 0.975], method="nearest")
            entries[k]["intervals"] = {"delta_g2": ends.tolist()}
    return Table(entries)


def _rows(ratio: Ratio) -> Iterator[Row]:
    """As if no data set needed the bootstrap."""
    inner, effects = ratio.inner, ratio.design_effects
    delta_g2, df, plain = ratio.delta_g2.tolist(), ratio.df.tolist(), ratio.chi_square_p.tolist()
    sizes, converged = effect_size(ratio.delta_g2, inner.counts).tolist(), ratio.converged
    for k, about in enumerate(inner.data.descriptions()):
        effect = effects.get(k)
        notes = inner.behind[k].notes() if inner.behind else ()
        yield {
            "model": inner.model.name,
            "against": ratio.outer.model.name,
            **about,
            "delta_g2": delta_g2[k],
            "df": df[k],
            "p": float(effect.tail(delta_g2[k])) if effect and df[k] > 0 else plain[k],
            "method": RAO_SCOTT if effect else "chi-square",
            "chi_square_p": plain[k],
            "effect_size": sizes[k],
            **inner.sampling(k, effect),
            "samples": None,
            "as_extreme": None,
            "reason": None,
            "notes": notes if converged[k] else (_UNCONVERGED, *notes),
        }
