"""The order among many models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mptalg.analysis import lattice as analysis
from mptalg.analysis.lattice import Lattice
from mptalg.analysis.variants import variants as subsets
from mptalg.api import session
from mptalg.api.data import in_each_condition
from mptalg.api.model import Model, Models, Texts, listed, listed_texts, public, relations_of
from mptalg.core.counts import Data
from mptalg.core.model import Sizes
from mptalg.core.signatures import checks_arguments
from mptalg.errors import concerning
from mptalg.formats.files import Location
from mptalg.plots import canvas, lattices

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@checks_arguments
def variants(models: Models, tries: Texts) -> list[Model]:
    """Each model under every subset of the constraints in `tries`, named by that subset.

    Subsets that contradict themselves are left out, as are those that only repeat a smaller one.
    """
    return variants_for(listed(models), tries, None)


def variants_for(bases: Sequence[Model], tries: Texts, data: Data | None) -> list[Model]:
    """With data that have conditions, a name without its condition means the parameter of each."""
    written = {text: relations_of([text], (), "--try") for text in listed_texts(tries)}
    found = []
    for base in bases:
        with concerning(base.name if len(bases) > 1 else None):
            relations = {
                text: own if data is None else in_each_condition(base, own, data)
                for text, own in written.items()
            }
            _, *others = map(public, subsets(base, relations))
        found += [base, *(x.named(f"{base.name}: {x.name}") if bases[1:] else x for x in others)]
    return found


@checks_arguments
def lattice(
    models: Models,
    n: Sizes | None = None,
    *,
    tries: Texts = (),
    tol: float | None = None,
    seed: int = 0,
    path: Location | None = None,
) -> Lattice:
    """Which models are equivalent, what is nested in what, their ranks and, with `n`, C_FIA.

    With `tries`, it is that of the models' `variants`. The diagram goes to `path`.
    """
    if path is not None:
        canvas.format_of(session.check_target(path))
    found = analysis.lattice(variants(models, tries), n, tol, seed)
    if path is not None:
        plot_lattice(found, path)
    return found


@checks_arguments
def plot_lattice(found: Lattice, path: Location | None = None) -> Figure:
    """A box for each class of equivalent models, above those that it covers."""
    return canvas.save(lattices.as_figure(found), path)
