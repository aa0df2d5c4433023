"""Planning a study. With `counts`, a fit to their sum gives the values and sizes not given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from mptalg.api.data import read_study, refuse_without_counts, summed
from mptalg.api.measures import required_sizes
from mptalg.api.model import Model, Models, listed, public
from mptalg.core.alignment import distinctly_named
from mptalg.core.arrays import Floats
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


def _pilot(
    models: Sequence[Model], counts: Any, table: TableOptions
) -> tuple[list[Model], dict[str, float], Sizes | None]:
    """The models with any conditions; and the first one's estimates and sizes for the sum."""
    if counts is None:
        refuse_without_counts(table)
        return list(models), {}, None
    found, data = read_study(models, counts, table, shown=False)
    fits = fitting.fit(found[0], summed(data, urgent=True))
    return found, dict(zip(found[0].parameters, fits.optimum.theta[0].tolist())), fits.n[0].tolist()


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

    With `power`, it is `sample_size`.
    """
    (general, restricted), estimates, sizes = _pilot([general, restricted], counts, table)
    point, n = _completed(general, at, estimates), sizes if n is None else n
    if power is None:
        return planning.power(restricted, general, point, required_sizes(n), alpha, samples, seed)
    shares = 1 if n is None else n
    return planning.sample_size(restricted, general, point, power, shares, alpha, samples, seed)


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
    fitted, estimates, totals = zip(*(_pilot([model, *found], counts, table) for model in found))
    found = [models[0] for models in fitted]
    values = {} if counts is None else {model.name: x for model, x in zip(found, estimates)}
    sizes = required_sizes(totals[0] if n is None else n)
    return planning.recovery(found, sizes, samples, {**values, **(at or {})}, seed)
