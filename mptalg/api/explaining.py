"""The formulas of a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from mptalg.api import session
from mptalg.api.model import Model
from mptalg.core.evidence import Evidence
from mptalg.core.model import Sizes
from mptalg.core.results import Row
from mptalg.core.signatures import checks_arguments
from mptalg.formats.files import Location, write_files
from mptalg.formats.formulas import documents, sections

if TYPE_CHECKING:
    from mptalg.analysis.explanation import Formulas, Found

_Value = TypeVar("_Value")


class Explanation:
    """SymPy expressions, each computed on first use. One that is incomplete comes with a warning.

    A symbol is named as in `model.parameters` or `model.categories`.
    """

    def __init__(self, model: Model, formulas: Formulas) -> None:
        self.model, self._formulas = model, formulas

    def _said(self, name: str, found: Found[_Value]) -> _Value:
        if found.gap:
            session.note(f"{name}: {found.gap}", urgent=True)
        return found.value

    @property
    def sizes(self) -> dict[str, Any]:
        """Each tree's sample size: its number, or else the symbol `n_<tree>`."""
        return dict(self._formulas.sizes)

    @property
    def probabilities(self) -> dict[str, Any]:
        """Of each category, with a term for each branch."""
        return dict(self._said("probabilities", self._formulas.probabilities))

    @property
    def fisher(self) -> Any:
        """The information of the whole sample, in the order of `model.parameters`, or None."""
        return self._said("fisher", self._formulas.fisher)

    @property
    def determinant(self) -> Any:
        """Of `fisher`, factored. None if it is too large."""
        return self._said("determinant", self._formulas.determinant)

    @property
    def inverse(self) -> dict[str, Any]:
        """Each parameter that is rational in the probabilities and the parameters before it."""
        return dict(self._said("inverse", self._formulas.inverse))

    @property
    def identified_functions(self) -> list[Any]:
        """Simple functions of the parameters that carry all that data can tell."""
        return list(self._said("identified_functions", self._formulas.identified_functions))

    @property
    def invariants(self) -> list[Any]:
        """Polynomials in the probabilities that are 0 on the model."""
        return list(self._said("invariants", self._formulas.invariants))

    @property
    def inequalities(self) -> list[Any]:
        """Expressions in the probabilities that are at least 0 on the model."""
        return list(self._said("inequalities", self._formulas.inequalities))

    @property
    def fia(self) -> Any:
        """The closed form of C_FIA, or None."""
        return self._said("fia", self._formulas.fia)

    @property
    def derivation(self) -> list[str]:
        """The steps to C_FIA, each with its proposition, and what is left to integrate."""
        return sections.derivation_texts(self._formulas)

    @property
    def evidence(self) -> Evidence | None:
        """That the identified model in `derivation` is equivalent; None if it takes none."""
        return self._formulas.evidence

    @property
    def notes(self) -> dict[str, str]:
        """For each formula that is too large or may be incomplete, what is missing."""
        return {name: found.gap for name, found in self._formulas.parts().items() if found.gap}

    def rows(self) -> Iterator[Row]:
        """One row, with every formula as text."""
        yield sections.row(self._formulas)

    @checks_arguments
    def save(self, path: Location) -> None:
        """Write a .tex, .md, .json or .txt file."""
        write_explanations(path, [self])

    def __repr__(self) -> str:
        return documents.text_document([self._formulas]).rstrip()

    def _repr_markdown_(self) -> str:
        return documents.markdown_document([self._formulas])


@checks_arguments
def explain(model: Model, n: Sizes | None = None, *, against: Model | None = None) -> Explanation:
    """The model's formulas. Without `n`, the sample sizes are symbols.

    With `against`, the report also says whether each model is nested in the other, and how.
    """
    from mptalg.analysis.explanation import Formulas

    return Explanation(model, Formulas(model, None if n is None else model.sizes(n), against))


def check_explanations(path: Location) -> None:
    """Refuse a path that `write_explanations` would refuse, before there is any work to lose."""
    documents.document_format(session.check_target(path))


def write_explanations(path: Location, explanations: Sequence[Explanation]) -> None:
    target = session.check_target(path)
    write_files({target: [documents.document_format(target)([x._formulas for x in explanations])]})
