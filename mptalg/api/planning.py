"""Planning a study. With `counts`, a fit to their sum gives the values and sizes not given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Unpack

from mptalg.api.data import read_study, refuse_without_counts, summed
from mptalg.api.measures import required_sizes
from mptalg.api.model import Model, Models, listed, public
from mptalg.core.alignment import distinctly_named
from mptalg.core.arrays import Floats
from mptalg.core.counts import Data
from mptalg.core.exact import Point
from mptalg.core.model import Sizes, by_name
from mptalg.core.results import Table
from mptalg.core.signatures import checks_arguments
from mptalg.formats.tables.options import TableOptions
from mptalg.inference import fitting, planning, resampling
from mptalg.inference.planning import Power


@checks_arguments
def simulate(
    model: Model,
    at: Point,
    n: Sizes | None,
    rows: int = 1,
    seed: int = 0,
    *,
    default: float | None = None,
) -> Floats:
    """Counts drawn at the values `at`. Parameters that it leaves out take the `default`."""
    if default is not None:
        at = _completed(model, at, dict.fromkeys(model.parameters, default))
    return resampling.simulate(model, at, required_sizes(n), rows, seed)


def _completed(model: Model, at: Point | None, others: Mapping[str, float]) -> Point:
    given = by_name({} if at is None else at)
    if not isinstance(given, Mapping):
        return list(given)
    settled = set(map(model.constraints.meaning, given))
    return {name: value for name, value in others.items() if name not in settled} | dict(given)


class _Pilot(NamedTuple):
    models: list[Model]
    """With any conditions."""
    estimates: dict[str, float]
    """Like the rest, they are those of the first model for the sum."""
    sizes: Sizes | None = None
    data: Data | None = None


def _pilot(models: Sequence[Model], counts: Any, table: TableOptions) -> _Pilot:
    if counts is None:
        refuse_without_counts(table)
        return _Pilot(list(models), {})
    found, data = read_study(models, counts, table, shown=False)
    fits = fitting.fit(found[0], summed(data, urgent=True))
    estimates = dict(zip(found[0].parameters, fits.optimum.theta[0].tolist()))
    return _Pilot(found, estimates, fits.n[0].tolist(), fits.data)


@checks_arguments
def power(
    restricted: Model,
    general: Model,
    at: Point | None = None,
    n: Sizes | None = None,
    alpha: float = 0.05,
    samples: int | None = None,
    seed: int = 0,
    *,
    power: float | None = None,
    counts: Any = None,
    **table: Unpack[TableOptions],
) -> Power:
    """The chance that `test` rejects `restricted` when `general` holds with the values `at`.

    With `power`, it is `sample_size`. If `counts` are those of persons, the study has persons who
    differ as much, with as many trials each.
    """
    (general, restricted), estimates, sizes, data = _pilot([general, restricted], counts, table)
    point, n = _completed(general, at, estimates), sizes if n is None else n
    how = alpha, samples, seed, data
    if power is None:
        return planning.power(restricted, general, point, required_sizes(n), *how)
    shares = 1 if n is None else n
    return planning.sample_size(restricted, general, point, power, shares, *how)


@checks_arguments
def sample_size(
    restricted: Model,
    general: Model,
    at: Point | None = None,
    power: float = 0.8,
    n: Sizes | None = None,
    alpha: float = 0.05,
    samples: int | None = None,
    seed: int = 0,
    *,
    counts: Any = None,
    **table: Unpack[TableOptions],
) -> Power:
    """The smallest total N with this power, shared among the trees in the proportions of `n`."""
    return _power(
        restricted, general, at, n, alpha, samples, seed, power=power, counts=counts, **table
    )


# The argument of that name hides the function.
_power = power


@checks_arguments
def recovery(
    models: Models,
    n: Sizes | None = None,
    samples: int = 200,
    *,
    at: Mapping[str, Point] | None = None,
    seed: int = 0,
    counts: Any = None,
    **table: Unpack[TableOptions],
) -> Table:
    """How often each criterion picks each model, for data from each of them.

    `at` holds values by model name. A model without values draws them anew for each sample.
    """
    found = list(map(public, distinctly_named(listed(models))))
    pilots = [_pilot([model, *found], counts, table) for model in found]
    found = [pilot.models[0] for pilot in pilots]
    values = {} if counts is None else {x.models[0].name: x.estimates for x in pilots}
    sizes = required_sizes(pilots[0].sizes if n is None else n)
    return planning.recovery(found, sizes, samples, {**values, **(at or {})}, seed)
