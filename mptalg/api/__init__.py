"""The one way in. Every name in `__all__` is also a name of `mptalg`."""

import ast
import functools
import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mptalg.api import model
from mptalg.api.model import *  # noqa: F403

# These imports run one by one, when their names are first used: see `__getattr__`.
if TYPE_CHECKING:
    from mptalg.analysis.complexity import Complexity
    from mptalg.analysis.equivalence import Answer
    from mptalg.analysis.identification import Cure, Identification
    from mptalg.analysis.lattice import Lattice, Member
    from mptalg.analysis.witnesses import Witness
    from mptalg.api.claims import Verification, Verifications, verify
    from mptalg.api.clusters import cluster
    from mptalg.api.data import counts, read_data
    from mptalg.api.explaining import Explanation, explain
    from mptalg.api.exploring import Trees, survey
    from mptalg.api.exploring import enumerate as enumerate
    from mptalg.api.figures import (
        Plot,
        draw,
        draw_text,
        plot,
        plot_design,
        plot_estimates,
        plot_fit,
        plot_size,
        plot_survey,
    )
    from mptalg.api.files import Formatted, bmpt, convert, fmt, load, load_all, parse, save
    from mptalg.api.hierarchy import plot_traits, traits
    from mptalg.api.lattices import lattice, plot_lattice, variants
    from mptalg.api.library import examples
    from mptalg.api.measures import fia, nml
    from mptalg.api.planning import power, recovery, sample_size, simulate
    from mptalg.api.reports import report
    from mptalg.api.searching import SearchResult, search
    from mptalg.api.structure import check, dim, disjoint, equivalent, identified, nested
    from mptalg.api.studies import bootstrap, compare, fit, hypotheses, likelihood_ratio, test
    from mptalg.core.counts import Data
    from mptalg.core.derived import Derived
    from mptalg.core.evidence import Evidence, Verdict
    from mptalg.core.results import Table
    from mptalg.errors import LimitError, MptError, MptWarning, UnavailableError
    from mptalg.formats.tables.options import TableOptions
    from mptalg.inference.by_parameter import ByParameter
    from mptalg.inference.comparison import Comparison
    from mptalg.inference.criteria import Scores
    from mptalg.inference.fitting import Fits
    from mptalg.inference.persons import Heterogeneity
    from mptalg.inference.planning import Power
    from mptalg.inference.resampling import Bootstrap
    from mptalg.inference.search import Candidate
    from mptalg.inference.summary import Summary
    from mptalg.inference.traits.estimates import Traits
    from mptalg.inference.traits.population import TraitPrior
    from mptalg.numeric.fia.overlap import Twins

__version__ = "0.2.0"


# `enumerate` is left out, so that `from mptalg import *` keeps Python's own.
__all__ = [
    "Answer",
    "Bootstrap",
    "ByParameter",
    "Candidate",
    "Comparison",
    "Complexity",
    "Cure",
    "Data",
    "Derived",
    "Evidence",
    "Explanation",
    "Fits",
    "Formatted",
    "Heterogeneity",
    "Identification",
    "Lattice",
    "LimitError",
    "Member",
    "MptError",
    "MptWarning",
    "Plot",
    "Power",
    "Scores",
    "SearchResult",
    "Summary",
    "Table",
    "TableOptions",
    "TraitPrior",
    "Traits",
    "Trees",
    "Twins",
    "UnavailableError",
    "Verdict",
    "Verification",
    "Verifications",
    "Witness",
    "bmpt",
    "bootstrap",
    "check",
    "cluster",
    "compare",
    "convert",
    "counts",
    "dim",
    "disjoint",
    "draw",
    "draw_text",
    "equivalent",
    "examples",
    "explain",
    "fia",
    "fit",
    "fmt",
    "hypotheses",
    "identified",
    "lattice",
    "likelihood_ratio",
    "load",
    "load_all",
    "nested",
    "nml",
    "parse",
    "plot",
    "plot_design",
    "plot_estimates",
    "plot_fit",
    "plot_lattice",
    "plot_size",
    "plot_survey",
    "plot_traits",
    "power",
    "read_data",
    "recovery",
    "report",
    "sample_size",
    "save",
    "search",
    "simulate",
    "survey",
    "test",
    "traits",
    "variants",
    "verify",
]
__all__ += model.__all__


@functools.cache
def _homes() -> dict[str, str]:
    """The module of each name, read from the imports above so that it is written only once."""
    nodes = ast.parse(Path(__file__).read_bytes()).body
    deferred = next(node.body for node in nodes if isinstance(node, ast.If))
    imports = (node for node in deferred if isinstance(node, ast.ImportFrom))
    return {alias.name: str(node.module) for node in imports for alias in node.names}


def __getattr__(name: str) -> Any:
    """A command loads only the modules that it needs."""
    if name not in _homes():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_homes()[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_homes()})
