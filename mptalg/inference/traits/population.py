"""What is assumed about the persons: priors, predictors, and which parameters vary."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from mptalg.core import limits, polynomial
from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.checks import positive
from mptalg.core.constraints import connected
from mptalg.core.counts import Data
from mptalg.core.model import Model
from mptalg.errors import MptError, suggestion
from mptalg.numeric.lowering import BranchTable, ints, lower

_TRAITS = limits.Limit(60, "parameters that the same persons link in a latent-trait model")
_ESTIMATES = limits.Limit(100_000, "persons times parameters in a latent-trait model")
# Numbers with so few values may be codes of groups.
_FEW_VALUES = 5
# Past this scale or its inverse, a prior in probits leaves the chains no place to start.
_WIDEST = 100


@attrs.frozen
class TraitPrior:
    """Scales in probits. The defaults are those of TreeBUGS."""

    mean: float = 1.0
    """The standard deviation of each normal μ."""
    spread: float = 10.0
    """The upper end of each uniform ξ."""
    effect: float = 1.0
    """The scale of the Cauchy prior of standardised slopes and of contrasts."""

    def __attrs_post_init__(self) -> None:
        for name, value in attrs.asdict(self).items():
            if not 1 / _WIDEST <= positive(value, what := f"the prior's `{name}`") <= _WIDEST:
                raise MptError(
                    f"{what} must lie between {1 / _WIDEST} and {_WIDEST}, not at {value}"
                )


class Term(NamedTuple):
    """A predictor of one parameter."""

    parameter: str
    column: str
    design: Floats
    """A row for each coefficient, and a column for each person."""
    levels: tuple[str, ...]
    """Empty for a continuous predictor."""
    effects: Floats
    """Takes the coefficients to the slope for one unit, or to each level's distance from μ."""


@attrs.frozen(slots=False)
class Population:
    """Persons with the parameters that bear on their counts."""

    model: Model
    counts: Floats
    """Of all persons, also those of other populations."""
    persons: Ints
    parameters: Sequence[str]
    common: Sequence[str]
    terms: Sequence[Term]
    prior: TraitPrior

    @cached_property
    def cells(self) -> Ints:
        """The categories of the trees that these persons have counts in."""
        totals = zip(self.model.cells, self.counts[self.persons].sum(axis=0))
        trees = {tree for (tree, _), total in totals if total}
        own = {t.name for t in self.model.resolved if set(t.parameters) <= {*self.parameters}}
        return np.flatnonzero([tree in trees and tree in own for tree, _ in self.model.cells])

    @cached_property
    def informed(self) -> Flags:
        places = [self.model.parameters.index(name) for name in self.parameters]
        return informed(self.model, self.counts[self.persons])[:, places]

    @cached_property
    def table(self) -> BranchTable:
        return lower([self.model.equations[j] for j in self.cells], self.parameters)

    @cached_property
    def traits(self) -> Ints:
        return np.flatnonzero([name not in self.common for name in self.parameters])

    @cached_property
    def owners(self) -> list[Term]:
        """The term of each coefficient after the μ."""
        return [term for term in self.terms for _ in term.design]

    @cached_property
    def runs(self) -> Ints:
        """Where the coefficients that share a scale start: a parameter's slopes, or one factor."""
        keys = [(term.parameter, term.column if term.levels else None) for term in self.owners]
        starts = [k for k, key in enumerate(keys) if not k or key != keys[k - 1]]
        return ints([len(self.parameters) + k for k in (*starts, len(keys))])


def informed(model: Model, counts: Floats) -> Flags:
    """For each person and parameter, whether the person has counts in a tree that uses it."""
    uses = {tree.name: set(tree.parameters) for tree in model.resolved}
    in_cell = [[name in uses[tree] for name in model.parameters] for tree, _ in model.cells]
    return np.asarray(counts @ np.array(in_cell) > 0)


def populations(
    model: Model, counts: Floats, common: Sequence[str], terms: Sequence[Term], prior: TraitPrior
) -> Iterator[Population]:
    """Groups that share no person and no parameter have independent posteriors."""
    _check_counts(model, counts)
    has, estimates = informed(model, counts), 0
    links = [np.flatnonzero(row).tolist() for row in np.unique(has, axis=0)]
    for own in sorted(map(sorted, connected(links))):
        names = [model.parameters[s] for s in own]
        persons = np.flatnonzero(has[:, own].any(axis=1))
        _TRAITS.check(len(names))
        _ESTIMATES.check(estimates := estimates + len(names) * len(persons))
        ordered = sorted(terms, key=lambda term: (term.parameter, bool(term.levels)))
        kept = [term for term in ordered if term.parameter in names]
        yield Population(model, counts, persons, names, common, kept, prior)


def _check_counts(model: Model, counts: Floats) -> None:
    for row, j in np.argwhere(counts % 1)[:1]:
        raise MptError(
            f"person {row + 1} has the count {counts[row, j]:g} in `{model.categories[j]}`",
            help="a latent-trait model needs whole numbers of trials",
        )
    for category, equation, total in zip(model.categories, model.equations, counts.sum(axis=0)):
        if total and not polynomial.collect(equation):
            raise MptError(f"there are counts in `{category}`, which the model makes impossible")


def read_names(text: str, option: str, model: Model, data: Data) -> Iterator[str]:
    """The free parameters in a list. A name without its condition means that of each."""
    known = model.known_parameters
    for name in re.findall(r"[^\s,+]+", text):
        copies = [name + suffix for suffix in data.suffixes() if name + suffix in known]
        for meaning in map(
            model.constraints.meaning, [name] if name in known else copies or [name]
        ):
            if not isinstance(meaning, str) or meaning not in model.parameters:
                raise MptError(
                    f"{option} names `{name}`, which is not a free parameter of the model",
                    help=suggestion(name, model.parameters, "free parameters"),
                )
            yield meaning


def read_terms(texts: Sequence[str], model: Model, data: Data) -> list[Term]:
    """From texts such as "D, d ~ age + factor(group)"."""
    has = dict(zip(model.parameters, informed(model, data.counts).T))
    terms: dict[tuple[str, str], Term] = {}
    for text in texts:
        left, _, right = text.partition("~")
        predictors = [x.strip() for x in right.split("+")]
        if not left.strip() or not all(predictors):
            raise MptError(f"cannot read --predict `{text}`", help='write it as "D ~ age + group"')
        for name in read_names(left, "--predict", model, data):
            for predictor in predictors:
                term = _term(name, predictor, data, has[name])
                terms[name, term.column] = term
    for name in has:
        rows = [row for term in terms.values() if term.parameter == name for row in term.design]
        if rows and np.linalg.matrix_rank(np.array([has[name], *rows])) <= len(rows):
            raise MptError(
                f"the predictors of `{name}` cannot be told apart: one follows from the others",
                help="leave one out",
            )
    return list(terms.values())


def _term(parameter: str, predictor: str, data: Data, present: Flags) -> Term:
    as_factor = re.fullmatch(r"factor\(\s*(.*?)\s*\)", predictor)
    column = as_factor[1] if as_factor else predictor
    if column not in data.columns:
        raise MptError(
            f"the data have no column `{column}` with one value for each person",
            help=suggestion(column, data.columns, "further columns"),
        )
    values = data.subset(np.flatnonzero(present).tolist()).filled(column)
    levels = list(dict.fromkeys(values))
    if len(levels) < 2:
        raise MptError(f"`{column}` cannot predict `{parameter}`: its persons do not differ in it")
    words = [x for x in levels if not _is_quantity(x)]
    if as_factor or len(words) == len(levels):
        # Orthonormal contrasts that sum to 0 give every level the same prior (Rouder et al., 2012).
        effects = np.linalg.svd(np.ones((1, len(levels))))[2][1:]
        place = {level: k for k, level in enumerate(levels)}
        own, names = effects[:, [place[x] for x in values]], tuple(map(str, levels))
    elif words := words or [x for x in levels if isinstance(x, str)]:
        raise MptError(
            f"the column `{column}` has numbers, but also the text `{words[0]}`",
            help=f"mend that cell, or write factor({column}) if the values name groups",
        )
    else:
        x = np.array([values], np.float64)
        own, names, effects = (x - x.mean()) / x.std(ddof=1), (), np.array([[1 / x.std(ddof=1)]])
    design = np.zeros((len(own), len(data)))
    design[:, present] = own
    return Term(parameter, column, design, names, effects)


def _is_quantity(value: Any) -> bool:
    """Also as text, which is how a column holds its numbers if one cell is mistyped."""
    try:
        return math.isfinite(float(value.replace(",", ".") if isinstance(value, str) else value))
    except (TypeError, ValueError):
        return False


def coded_groups(terms: Sequence[Term]) -> Iterator[str]:
    """A remark on each continuous predictor that may be meant as a factor."""
    few = (t for t in terms if not t.levels and len(np.unique(t.design)) <= _FEW_VALUES)
    for column in dict.fromkeys(term.column for term in few):
        yield f"`{column}` is taken as a quantity; write factor({column}) if its values name groups"
