"""Individual differences: the latent-trait model and its figure."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

from mptalg.algebra.unorder import unorder
from mptalg.api import session
from mptalg.api.data import read_study
from mptalg.api.derived import derived_of
from mptalg.api.model import Model, Texts, listed_texts, public
from mptalg.core import limits
from mptalg.core.checks import generator, positive
from mptalg.core.derived import Quantities
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError, listing
from mptalg.formats.files import Location
from mptalg.formats.tables.options import TableOptions
from mptalg.inference.traits import population
from mptalg.inference.traits.estimates import Traits, fit_traits
from mptalg.inference.traits.population import TraitPrior
from mptalg.plots import canvas
from mptalg.plots.traits import group_and_persons

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# With fewer, R-hat and the effective size mean little.
_FEWEST_DRAWS = 100
_BUDGET = 60.0


@checks_arguments
def traits(
    model: Model,
    counts: Any,
    *,
    predict: Texts = (),
    common: Texts = (),
    derive: Texts = (),
    prior: TraitPrior | None = None,
    draws: int | None = None,
    budget: float | None = None,
    seed: int = 0,
    **table: Unpack[TableOptions],
) -> Traits:
    """The posterior of Klauer's latent-trait model, in which each person has their own parameters.

    `predict` has texts such as "D ~ age + group", and `common` names parameters that do not vary
    between persons. `draws` is the least number for each chain; `budget` is in nominal CPU seconds.
    """
    rng, seconds = generator(seed), positive(_BUDGET if budget is None else budget, "the budget")
    limits.BUDGET.check(seconds)
    if draws is not None and draws < _FEWEST_DRAWS:
        raise MptError(f"a chain needs at least {_FEWEST_DRAWS} draws, not {draws}")
    if table.get("pool") or table.get("by"):
        raise MptError(
            "a latent-trait model needs each person's counts, not their sums",
            help="leave out --pool and --by; for groups, use --conditions or --predict",
        )
    (ordered,), data = read_study([model], counts, table)
    persons = data.pooled().by_person().rows
    if (persons.counts.sum(axis=1) > 0).sum() < 2:
        raise MptError(
            "a latent-trait model needs the counts of two or more persons",
            help="for one data set, use `fit`",
        )
    free = public(unorder(ordered)).named(ordered.name)
    if new := [name for name in free.parameters if name not in ordered.parameters]:
        session.note(f"to keep every person within the orders, the traits are {listing(new)}")
    shared = list(population.read_names(",".join(listed_texts(common)), "--common", free, persons))
    terms = population.read_terms(listed_texts(predict), free, persons)
    for remark in population.coded_groups(terms):
        session.note(remark, urgent=True)
    quantities = Quantities(free, derived_of(derive, free))
    result = fit_traits(
        quantities, persons, shared, terms, prior or TraitPrior(), draws, seconds, rng
    )
    for note in result.notes:
        session.note(note, urgent=not result.converged)
    return result


def check_figure(path: Location) -> None:
    """Refuse a path that a figure would refuse, before there is any work to lose."""
    canvas.format_of(session.check_target(path))


@checks_arguments
def plot_traits(result: Traits, path: Location | None = None) -> Figure:
    """The group means with their 95% intervals, over each person's posterior mean."""
    return canvas.save(group_and_persons(result), path)
