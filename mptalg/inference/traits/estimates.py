"""A latent-trait fit, and its tables."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from mptalg.analysis.identification import trade_off_text
from mptalg.analysis.twins import twins_text
from mptalg.core.arrays import Floats
from mptalg.core.counts import Data
from mptalg.core.derived import Quantities
from mptalg.core.model import Model
from mptalg.core.results import Row, Table, Tabular
from mptalg.errors import MptError, listing, plural
from mptalg.inference.traits.population import Term, TraitPrior, populations

if TYPE_CHECKING:
    from mptalg.inference.traits.convergence import Posterior

_INTERVAL = 0.025, 0.975
# A μ that keeps this share of its prior's standard deviation has learnt next to nothing.
_UNLEARNT = 0.9


def _summary(draws: Floats) -> Row:
    # A derived quantity can divide by 0.
    with np.errstate(invalid="ignore", over="ignore"):
        interval = tuple(np.quantile(draws, _INTERVAL).tolist())
        return {"mean": float(draws.mean()), "sd": float(draws.std(ddof=1)), "interval": interval}


def _probability(probits: Floats) -> Floats:
    from scipy.special import ndtr

    return np.asarray(ndtr(probits))


@attrs.frozen(slots=False, repr=False, eq=False)
class Traits(Tabular):
    """The rows are the free parameters, then the formulas and derived quantities."""

    model: Model
    """With formulas in place of orders and bounds."""
    data: Data
    """A row for each person."""
    prior: TraitPrior
    checks: Table
    """The mean of T1 and T2 for the `observed` and for `predicted` counts, and their `p`."""
    _quantities: Quantities
    _posteriors: Sequence[Posterior]
    _mu: Floats
    """For each chain, draw and free parameter."""

    @property
    def draws(self) -> int:
        """Of all chains together."""
        return self._mu[..., 0].size

    @property
    def divergences(self) -> int:
        return sum(int(one.draws.diverged.sum()) for one in self._posteriors)

    @property
    def converged(self) -> bool:
        return not any(any(one.faults()) for one in self._posteriors)

    @property
    def notes(self) -> list[str]:
        """What casts doubt on the whole fit."""
        notes = []
        for one in self._posteriors:
            if apart := one.on_different_twins:
                cure = one.identification.cure
                notes.append(
                    f"not converged: the chains sit on different twins, and so differ in "
                    f"{listing(apart)}" + (f'; try --where "{cure.constraints}"' if cure else "")
                )
            elif faults := list(one.faults()):
                notes.append(f"not converged within the budget: {'; '.join(faults)}")
            if twins := one.identification.twins:
                notes.append(f"the model has twins, which the chains may miss: {twins_text(twins)}")
        if self.divergences:
            notes.append(f"{plural(self.divergences, 'divergence')} in {self.draws:,} draws")
        return notes

    @cached_property
    def _left_to_prior(self) -> dict[str, str]:
        causes = dict.fromkeys(self.model.parameters, "no counts bear on it")
        for one in self._posteriors:
            groups = one.identification.trade_offs
            trading = {name: trade_off_text(group) for group in groups for name in group}
            for name, mu in one.mu.items():
                if name in trading:
                    causes[name] = trading[name]
                elif mu.std() > _UNLEARNT * self.prior.mean:
                    causes[name] = "the counts hardly narrow it"
                else:
                    del causes[name]
        return causes

    @cached_property
    def _reported(self) -> dict[str, int]:
        """The place of each row's name among the quantities."""
        names = self._quantities.names
        free = {name: names.index(name) for name in self.model.parameters}
        return free | {names[k]: k for k in self._quantities.functions}

    @cached_property
    def _rows(self) -> list[Row]:
        from mptalg.inference.traits.convergence import Mixing

        values, rows = self._quantities.values(_probability(self._mu)), []
        sigma = {name: x for one in self._posteriors for name, x in one.sigma.items()}
        mixing = {key: x for one in self._posteriors for key, x in one.mixing.items()}
        twinned = {name for one in self._posteriors for name in one.on_different_twins}
        overall = {f"p_{row['check'].lower()}": row["p"] for row in self.checks}
        overall |= {"divergences": self.divergences, "converged": self.converged}
        for name, k in self._reported.items():
            draws, spread = values[..., k], _summary(sigma[name]) if name in sigma else {}
            uses = [x for x, used in zip(self.model.parameters, self._quantities.uses[k]) if used]
            notes = ["the chains sit on different twins"] if twinned.intersection(uses) else []
            if cause := self._left_to_prior.get(name):
                notes.append(f"rests on the prior: {cause}")
            elif unknown := [x for x in uses if x in self._left_to_prior]:
                notes.append(f"may rest on the prior, through {listing(unknown)}")
            varies = np.isfinite(draws).all() and np.ptp(draws) > 0
            ess, r_hat = mixing.get(name) or (Mixing.of(draws) if varies else (None, None))
            rows.append(
                {"model": self.model.name, "parameter": name, **_summary(draws)}
                | {"sigma": spread.get("mean"), "sigma_sd": spread.get("sd")}
                | {"sigma_interval": spread.get("interval"), "ess": ess, "r_hat": r_hat}
                | {"prior_only": name in self._left_to_prior, **overall, "notes": notes}
            )
        return rows

    def rows(self) -> Iterator[Row]:
        return map(dict, self._rows)

    __iter__ = rows

    @cached_property
    def correlations(self) -> Table:
        """Between the persons' probits, after what the predictors explain."""
        return Table(
            [
                {"parameter": pair[0], "with": pair[1], **_summary(x), **one.mixing[pair]._asdict()}
                for one in self._posteriors
                for pair, x in one.correlations.items()
            ]
        )

    @cached_property
    def effects(self) -> Table:
        """In probits: the slope for one unit of a predictor, or a level's distance from μ."""
        return Table(
            [
                dict(zip(("parameter", "predictor", "level"), key))
                | _summary(x)
                | {"level_mean": float(_probability(one.mu[key[0]] + x).mean()) if key[2] else None}
                | one.mixing[key]._asdict()
                for one in self._posteriors
                for key, x in one.effects.items()
            ]
        )

    @cached_property
    def persons(self) -> Table:
        """A row for each person and each quantity that the person's counts bear on."""
        about, names = list(self.data.descriptions()), self.model.parameters
        rows: list[list[Row]] = [[] for _ in about]
        for one in self._posteriors:
            places = np.array([names.index(name) for name in one.population.parameters])
            eta = np.concatenate(one.draws.eta)
            for i, person in enumerate(one.population.persons):
                theta, unknown = np.zeros((len(eta), len(names))), np.ones(len(names), np.bool_)
                theta[:, places] = _probability(eta[..., i])
                unknown[places] = ~one.population.informed[i]
                values = self._quantities.values(theta)
                rows[person] += (
                    {**about[person], "parameter": name, **_summary(values[:, k])}
                    for name, k in self._reported.items()
                    if not self._quantities.uses[k, unknown].any()
                )
        return Table([row for own in rows for row in own])

    def to_arviz(self) -> Any:
        """The draws of `mean`, `mu` and `sigma`, and of any `rho`, `effect` or `derived`."""
        import arviz

        values, names = self._quantities.values(_probability(self._mu)), self.model.parameters
        reported, parts = {x: values[..., k] for x, k in self._reported.items()}, self._posteriors
        sigma = {name: x for one in parts for name, x in one.sigma.items()}
        effects = (item for one in parts for item in one.effects.items())
        variables = {
            ("mean", "parameter"): {name: reported[name] for name in names},
            ("mu", "parameter"): {name: self._mu[..., s] for s, name in enumerate(names)},
            ("sigma", "parameter"): {x: sigma.get(x, 0 * reported[x]) for x in names},
            ("rho", "pair"): {
                ", ".join(k): x for one in parts for k, x in one.correlations.items()
            },
            ("effect", "term"): {", ".join(filter(None, key)): x for key, x in effects},
            ("derived", "quantity"): {name: x for name, x in reported.items() if name not in names},
        }
        variables = {key: columns for key, columns in variables.items() if columns}
        return arviz.from_dict(
            {name: np.stack([*x.values()], axis=-1) for (name, _), x in variables.items()},
            sample_stats={"diverging": np.any([one.draws.diverged for one in parts], axis=0)},
            coords={axis: [*x] for (_, axis), x in variables.items()},
            dims={name: [axis] for name, axis in variables},
        )


def fit_traits(
    quantities: Quantities,
    persons: Data,
    common: Sequence[str],
    terms: Sequence[Term],
    prior: TraitPrior,
    draws: int | None,
    budget: float,
    rng: np.random.Generator,
) -> Traits:
    model = quantities.model
    if not (parts := list(populations(model, persons.counts, common, terms, prior))):
        raise MptError("no counts bear on any free parameter of the model")
    _require_extra()
    from mptalg.inference.traits.convergence import converge
    from mptalg.inference.traits.predictive import discrepancies

    posteriors = converge(parts, draws, budget, rng)
    # A parameter of no population keeps these draws from its prior.
    mu = rng.normal(0, prior.mean, (*posteriors[0].draws.diverged.shape, len(model.parameters)))
    for one in posteriors:
        for name, own in one.mu.items():
            mu[..., model.parameters.index(name)] = own
    each = [discrepancies(x.population, np.concatenate(x.draws.eta), rng) for x in posteriors]
    checks = [
        {"check": name, "observed": float(observed.mean()), "predicted": float(predicted.mean())}
        | {"p": float((predicted >= observed).mean())}
        for name, (observed, predicted) in zip(("T1", "T2"), np.sum(each, axis=0))
    ]
    return Traits(model, persons, prior, Table(checks), quantities, posteriors, mu)


def _require_extra() -> None:
    try:
        # ArviZ announces its next version once a day.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            import arviz  # noqa: F401
            import nutpie  # noqa: F401
    except ImportError as error:
        raise MptError(
            f"latent-trait models need the extra `bayes` ({error})",
            help="pip install 'mptalg[bayes]'",
        ) from None
