"""Planning a study. With `counts`, a fit to their sum gives the values and sizes not given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from numbers import Real
from typing import Any, NamedTuple, Unpack, cast

from mptalg.api import session
from mptalg.api.data import read_study, refuse_without_counts, summed
from mptalg.api.measures import required_sizes
from mptalg.api.model import Model, Models, listed, public
from mptalg.core.alignment import distinctly_named
from mptalg.core.arrays import Floats
from mptalg.core.checks import check_samples
from mptalg.core.counts import Data
from mptalg.core.exact import Point
from mptalg.core.model import Sizes, by_name
from mptalg.core.results import Table
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError, listing, suggestion
from mptalg.formats.tables.options import TableOptions
from mptalg.inference import fitting, planning, resampling
from mptalg.inference.planning import Power
from mptalg.inference.recovery import recovery_rates

_ALIKE = (
    "`persons` counts those of each group, and takes them to be alike; where they differ, more may "
    "be needed, which --data with the persons of a pilot study allows for"
)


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
    fit: bool = False,
    trials: Sizes | None = None,
    persons: int | None = None,
    split: bool = False,
    counts: Any = None,
    **table: Unpack[TableOptions],
) -> Power:
    """The chance that `test` rejects `restricted` when `general` holds with the values `at`.

    With `power`, it is `sample_size`, and with `fit` it is about the test of fit of `restricted`.
    `persons` with `trials` each can stand for `n`. `split` gives each tree its best share.
    If `counts` are those of persons, the study has persons who differ as much, with as many trials.
    """
    _check_sizes(n, power, trials, persons, split)
    study, sizes = planned_study(restricted, general, at, alpha, samples, seed, fit, counts, table)
    n = sizes if n is None else n
    if trials is not None:
        study.trials_of_each(trials)
        session.note(_ALIKE)
    if persons is not None:
        return study.at_persons(persons, trials)
    if power is not None and trials is not None:
        return planning.sample_size(study, power, trials, per_person=True)
    if power is not None:
        shares = study.best_shares().tolist() if split else n
        return planning.sample_size(study, power, 1 if shares is None else shares)
    whole = study.general.whole_sizes(required_sizes(n))
    return study.at_total(sum(whole), study.best_shares()) if split else study.power(whole)


def _check_sizes(
    n: Sizes | None, power: float | None, trials: Sizes | None, persons: int | None, split: bool
) -> None:
    if persons is not None:
        check_samples(persons, "persons")
    if persons is not None and power is not None:
        raise MptError("--persons asks for the power, and --power for the persons", help="give one")
    if (trials is not None or persons is not None) and (n is not None or split):
        raise MptError(
            f"{'--split' if split else '--n'} sets the sizes, as do --trials and --persons",
            help="leave one out",
        )
    if trials is not None and persons is None and power is None:
        raise MptError("--trials needs the persons", help="give --persons K, or --power 0.8")


def planned_study(
    restricted: Model,
    general: Model,
    at: Point | None,
    alpha: float,
    samples: int | None,
    seed: int,
    fit: bool,
    counts: Any,
    table: TableOptions,
) -> tuple[planning.Study, Sizes | None]:
    """The study, and the sizes of any counts."""
    (general, restricted), estimates, sizes, data = _pilot([general, restricted], counts, table)
    point = _completed(general, at, estimates)
    return planning.Study(restricted, general, point, alpha, samples, seed, data, fit), sizes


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
    at: Mapping[str, Point | float | Fraction] | None = None,
    seed: int = 0,
    counts: Any = None,
    **table: Unpack[TableOptions],
) -> Table:
    """How often each criterion picks each model, for data from each of them.

    `at` holds values by model name, or one set of values, of which each model takes those of its
    free parameters. A model without values draws them anew for each sample.
    """
    found = list(map(public, distinctly_named(listed(models))))
    pilots = [_pilot([model, *found], counts, table) for model in found]
    found = [pilot.models[0] for pilot in pilots]
    values = {} if counts is None else {x.models[0].name: x.estimates for x in pilots}
    sizes = required_sizes(pilots[0].sizes if n is None else n)
    if at and all(isinstance(value, Real) for value in at.values()):
        given = _for_each_model(cast(Mapping[str, float], at), found, values)
    else:
        given = cast(dict[str, Point], at or {})
    return recovery_rates(found, sizes, samples, {**values, **given}, seed)


def _for_each_model(
    at: Mapping[str, float], models: Sequence[Model], others: Mapping[str, Mapping[str, float]]
) -> dict[str, Point]:
    known = dict.fromkeys(name for model in models for name in model.known_parameters)
    for name in at:
        if name not in known:
            raise MptError(
                f"no model has a parameter `{name}`", help=suggestion(name, known, "parameters")
            )
    points: dict[str, Point] = {}
    for model in models:
        own = {name: at[name] for name in model.parameters if name in at}
        tied = {x: model.constraints.meaning(x) for x in at if x in model.known_parameters}
        for name, meaning in tied.items():
            if isinstance(meaning, str):
                own.setdefault(meaning, at[name])
        if dropped := [x for x, y in tied.items() if at[x] != own.get(str(y), y)]:
            session.note(f"in `{model.name}`, its constraints overrule --at for {listing(dropped)}")
        points[model.name] = point = {**others.get(model.name, {}), **own}
        if missing := [name for name in model.parameters if name not in point]:
            raise MptError(f"no value is given for {listing(missing)} of `{model.name}`")
    return points
