"""The formulas of a model, each computed when it is first asked for. This module loads SymPy."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import sympy

from mptalg.algebra.design import Design
from mptalg.analysis import equivalence
from mptalg.analysis.cover import cover
from mptalg.analysis.derivation import Derivation, Effort, Reducing, Remainder, derive
from mptalg.core import polynomial
from mptalg.core.alignment import alignment
from mptalg.core.evidence import Evidence, Verdict, weakest
from mptalg.core.model import Model
from mptalg.errors import MptError, listing, plural
from mptalg.symbolic import expressions
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.expressions import SYMPY_FACTOR, Expression, Writer
from mptalg.symbolic.formulas import functions
from mptalg.symbolic.formulas.inequalities import inequalities
from mptalg.symbolic.formulas.information import Information, size_variable
from mptalg.symbolic.formulas.invariants import invariants
from mptalg.symbolic.formulas.inverses import inverse
from mptalg.symbolic.proofs.plain import PlainPoly, Ratio, Variable, variables_of
from mptalg.symbolic.rank import generic_rank
from mptalg.symbolic.volumes.quantities import UnknownSize

_Value = TypeVar("_Value")

# Operations for computing one kind of formula, and as many for writing it: half a second each.
_OPERATIONS = 15 * 10**6
# For identified equivalents, a second or two. `fia` goes on for longer.
_REDUCING = Reducing(budget=3e8, most_parameters=20)
# SymPy goes through every entry of a matrix that it prints or compares.
_MOST_MATRIX_ROWS = 300
# Past these, one formula in the probabilities can take seconds to shorten and to check.
_MOST_IN_A_TREE, _MOST_SYMBOLS = 100, 1000
_TOO_LARGE = "too large for the budget"


class Found(NamedTuple, Generic[_Value]):
    value: _Value
    gap: str | None = None
    """What is missing from it because it is too large or was not found."""


class Line(NamedTuple):
    """A step of the derivation."""

    text: str
    factor: Expression | None = None
    """What it contributes to the Fisher volume."""


class NestingTest(NamedTuple):
    inner: Model
    outer: Model
    answer: equivalence.Answer


class Formulas:
    """Without `sizes`, they are symbols."""

    def __init__(self, model: Model, sizes: Sequence[float] | None, against: Model | None) -> None:
        self.model, self._given, self._against = model, sizes, against
        if against is not None:
            # Models with other categories are refused now, and not halfway through a report.
            alignment(model, against)
        names = Counter([*model.parameters, *model.categories])
        if twice := [name for name, uses in names.items() if uses > 1]:
            raise MptError(
                f"{listing(twice)} would be the symbol of two things", help="rename one of them"
            )
        self._categories = model.categories
        self._too_large = _too_large(model)
        self.sizes: dict[str, Expression] = {}
        for k, tree in enumerate(model.layout):
            name = f"n_{tree}"
            while name in names:
                name += "_"
            names[name] = 1
            self.sizes[tree] = sympy.Symbol(name) if sizes is None else _number(sizes[k])
        self._unknown = {size_variable(k): n for k, n in enumerate(self.sizes.values())}

    def symbol(self, x: Variable) -> Expression:
        if isinstance(x, int):
            return sympy.Symbol(self._categories[x])
        return self._unknown[x] if x in self._unknown else sympy.Symbol(x)

    def parts(self) -> dict[str, Found[Any]]:
        """All formulas, by name."""
        return {
            "probabilities": self.probabilities,
            "fisher": self.fisher,
            "determinant": self.determinant,
            "inverse": self.inverse,
            "identified_functions": self.identified_functions,
            "invariants": self.invariants,
            "inequalities": self.inequalities,
            "fia": self.fia,
        }

    @cached_property
    def nestings(self) -> list[NestingTest]:
        """In the other model, and the reverse."""
        if self._against is None:
            return []
        pairs = (self.model, self._against), (self._against, self.model)
        return [NestingTest(*pair, equivalence.nested(*pair)) for pair in pairs]

    def _written(self, formulas: Sequence[PlainPoly | Ratio]) -> list[Expression]:
        """As many of the first ones as the budget allows."""
        budget, found = Budget(_OPERATIONS), []
        with contextlib.suppress(OutOfBudget):
            for formula in formulas:
                found.append(expressions.expression(formula, self.symbol, budget))
        return found

    @cached_property
    def rank(self) -> int:
        return generic_rank(self.model.equations, self.model.parameters).rank

    @cached_property
    def probabilities(self) -> Found[dict[str, Expression]]:
        budget, found = Budget(2 * _OPERATIONS), {}
        for category, equation in zip(self._categories, self.model.equations):
            with contextlib.suppress(OutOfBudget):
                budget.spend(SYMPY_FACTOR * sum(1 + len(factors) for _, factors in equation))
                found[category] = expressions.branches(polynomial.collect(equation))
        missing = len(self._categories) - len(found)
        return Found(found, f"{missing:,} of them are {_TOO_LARGE}" if missing else None)

    def _information(self) -> tuple[Information, Writer]:
        information = Information(self.model, self._given, Budget(_OPERATIONS))
        ring = information.products.ring
        return information, Writer(ring, self.symbol, Budget(_OPERATIONS), list(self._unknown))

    @cached_property
    def fisher(self) -> Found[Expression | None]:
        count = len(self.model.parameters)
        if count > _MOST_MATRIX_ROWS:
            return Found(None, f"it has more than {_MOST_MATRIX_ROWS} rows")
        entries = {}
        try:
            information, writer = self._information()
            for (r, s), terms in information.matrix().items():
                entries[r, s] = entries[s, r] = sympy.Add(*map(writer.product, terms))
        except OutOfBudget:
            return Found(None, f"it is {_TOO_LARGE}")
        return Found(sympy.ImmutableMatrix(sympy.SparseMatrix(count, count, entries)))

    @cached_property
    def determinant(self) -> Found[Expression | None]:
        if self.rank < len(self.model.parameters):
            return Found(sympy.S.Zero)
        try:
            information, writer = self._information()
            return Found(writer.product(information.determinant()))
        except OutOfBudget:
            return Found(None, f"it is {_TOO_LARGE}")

    @cached_property
    def inverse(self) -> Found[dict[str, Expression]]:
        if self._too_large:
            return Found({}, self._too_large)
        found = inverse(self.model)
        written = dict(zip(found.formulas, self._written(list(found.formulas.values()))))
        if found.complete and len(written) == len(found.formulas):
            return Found(written)
        missing = [x for x in self.model.parameters if x not in written]
        return Found(written, f"none was found within the budget for {listing(missing)}")

    @cached_property
    def _functions(self) -> functions.Functions | None:
        """Those beside the parameters that are identified themselves."""
        known = inverse(self.model).fixed
        if len(known) == len(self.model.parameters):
            return functions.Functions([], complete=True)
        try:
            return functions.identified_functions(self.model, known, Budget(_OPERATIONS))
        except OutOfBudget:
            return None

    @cached_property
    def identified_functions(self) -> Found[list[Expression]]:
        if self._too_large:
            return Found([], self._too_large)
        known = inverse(self.model).fixed
        found = [sympy.Symbol(x) for x in self.model.parameters if x in known]
        if self._functions is None:
            return Found(found, f"the functions of the other parameters are {_TOO_LARGE}")
        others = self._written([item.function for item in self._functions.found])
        if len(others) < len(self._functions.found):
            return Found(found + others, f"further ones are {_TOO_LARGE}")
        gap = None if self._functions.complete else "the budget ended; fewer or shorter ones may do"
        return Found(found + others, gap)

    @cached_property
    def estimators(self) -> list[tuple[Expression, Expression]]:
        """The identified functions that are no parameters, each with its formula."""
        found = self._functions.found if not self._too_large and self._functions else []
        written = self._written([ratio for item in found for ratio in item])
        return list(zip(written[::2], written[1::2]))

    @cached_property
    def invariants(self) -> Found[list[Expression]]:
        if self._too_large:
            return Found([], self._too_large)
        found = invariants(self.model)
        written = self._written(found.formulas)
        if len(written) >= found.codimension:
            return Found(written)
        return Found(
            written, f"{len(written):,} of {found.codimension:,} were found within the budget"
        )

    @cached_property
    def inequalities(self) -> Found[list[Expression]]:
        if self._too_large:
            return Found([], self._too_large)
        gaps: list[Ratio] = []
        rational = inverse(self.model).formulas
        if self._functions:
            with contextlib.suppress(OutOfBudget):
                budget = Budget(_OPERATIONS / 2)
                for ratio in functions.gaps(self.model, self._functions.found, budget):
                    if all(isinstance(x, int) or x in rational for x in variables_of(*ratio)):
                        gaps.append(ratio)
        found = inequalities(self.model, gaps)
        written = self._written(found.formulas)
        complete = found.complete and len(written) == len(found.formulas)
        gap = "the model may have further ones" if written else "none was found; there may be some"
        return Found(written, None if complete else gap)

    @cached_property
    def _derivation(self) -> Derivation:
        unknown = [UnknownSize((k,)) for k in range(len(self.sizes))]
        design = Design.of(self.model, unknown if self._given is None else self._given)
        return derive(design, Effort.THOROUGH, _REDUCING)

    def _size(self, size: float) -> Expression:
        if isinstance(size, UnknownSize):
            return sympy.Add(*(self._unknown[size_variable(k)] for k in size.trees))
        return _number(size)

    @cached_property
    def fia(self) -> Found[Expression | None]:
        found = self._derivation
        if not found.remainders:
            if self._refuted:
                return Found(None, "no closed form was found, as no identified equivalent was")
            return Found(expressions.complexity(found.factors, found.rank, self._size))
        converged = found.complete and all(part.converged for part in found.remainders)
        return Found(None, None if converged else "no closed form was found within the budget")

    @cached_property
    def _equivalences(self) -> list[equivalence.Answer]:
        """Whether each model that the derivation took for a part has all its distributions."""
        return [equivalence.nested(*pair) for pair in self._derivation.reductions]

    @property
    def _refuted(self) -> bool:
        return any(answer.verdict == Verdict.REFUTED for answer in self._equivalences)

    @property
    def evidence(self) -> Evidence | None:
        """Of the equivalences that the derivation rests on; None if there are none."""
        if not self._equivalences:
            return None
        if any(answer.verdict != Verdict.HOLDS for answer in self._equivalences):
            return Evidence.NUMERICAL
        return weakest(*(answer.evidence for answer in self._equivalences))

    @cached_property
    def derivation(self) -> list[Line]:
        return list(self._lines(self._derivation))

    def _lines(self, found: Derivation) -> Iterator[Line]:
        yield Line(
            "Equation 6: C_FIA = ln V - (r/2) ln 2π, where V is the Fisher volume of the model's "
            f"distributions for the whole sample, and the rank r is {found.rank}"
        )
        for rule, reason, factor in found.steps:
            yield Line(f"{rule}: {reason}", factor and expressions.quantity(factor, self._size))
        if self._refuted:
            yield Line("Proposition 1: a closer look refutes this equivalence, so V is too small")
        elif self.evidence == Evidence.NUMERICAL:
            yield Line("Proposition 1: the equivalence rests on a numerical search, not on a proof")
        for part in found.remainders:
            yield Line(f"Equation 6, left to integrate: {_remainder_text(part)}")


def _too_large(model: Model) -> str | None:
    """For the searches in its probabilities, whose formulas grow with these numbers."""
    if max(map(len, model.layout.values())) > _MOST_IN_A_TREE:
        return f"none is sought where a tree has more than {_MOST_IN_A_TREE} categories"
    if len(model.cells) + len(model.parameters) > _MOST_SYMBOLS:
        return f"none is sought past {_MOST_SYMBOLS:,} categories and parameters together"
    return None


def _remainder_text(part: Remainder) -> str:
    names = part.design.parameters
    text = f"{plural(part.rank, 'dimension')}, in {listing(names)}"
    if part.copies > 1:
        text += f", once for {part.copies} alike parts"
    if part.rank < len(names):
        within = "" if part.converged else " within the budget"
        text += f"; not identified, and no identified equivalent was found{within}"
        if len(names) > _REDUCING.most_parameters:
            return f"{text}, so `fia` measures the union of faces of its region"
        text += f", so `fia` measures {cover(part.design.model).text()}"
    return text


def _number(size: float) -> Expression:
    """2.5 stays 5/2, and 0.1 is not its binary neighbour."""
    return sympy.Rational(Fraction(str(size)))
