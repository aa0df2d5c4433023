"""A language and library for multinomial processing tree (MPT) models."""

import importlib
from typing import TYPE_CHECKING, Any

from mptalg.analysis.complexity import Complexity
from mptalg.analysis.equivalence import Answer, equivalent, nested
from mptalg.analysis.identification import Identification
from mptalg.api.exploring import SearchResult, search, survey
from mptalg.api.exploring import enumerate as enumerate
from mptalg.api.figures import (
    draw,
    draw_text,
    plot_design,
    plot_estimates,
    plot_fit,
    plot_size,
    plot_survey,
)
from mptalg.api.files import (
    Verifications,
    bmpt,
    fmt,
    load,
    load_all,
    parse,
    read_data,
    save,
    verify,
)
from mptalg.api.model import Model, forest, join
from mptalg.api.studies import (
    bootstrap,
    check,
    compare,
    dim,
    disjoint,
    fia,
    fit,
    identified,
    likelihood_ratio,
    nml,
    recovery,
)
from mptalg.core.counts import Data
from mptalg.core.results import Table
from mptalg.errors import LimitError, MptError, MptWarning, UnavailableError
from mptalg.inference.comparison import Comparison
from mptalg.inference.fitting import Fits
from mptalg.inference.planning import Power, power, sample_size
from mptalg.inference.resampling import Bootstrap, simulate

if TYPE_CHECKING:
    from mptalg import laws, strategies

__version__ = "0.2.0"

# Each operator is a method and a function, as in the language.
canonical = Model.canonical
conditions = Model.conditions
extend = Model.extend
layer = Model.layer
merge = Model.merge
pool = Model.pool
rename = Model.rename
replace = Model.replace
split = Model.split
unorder = Model.unorder
where = Model.where

# `enumerate` is left out, so that `from mptalg import *` keeps Python's own.
__all__ = [
    "Answer",
    "Bootstrap",
    "Comparison",
    "Complexity",
    "Data",
    "Fits",
    "Identification",
    "LimitError",
    "Model",
    "MptError",
    "MptWarning",
    "Power",
    "SearchResult",
    "Table",
    "UnavailableError",
    "Verifications",
    "bmpt",
    "bootstrap",
    "canonical",
    "check",
    "compare",
    "conditions",
    "dim",
    "disjoint",
    "draw",
    "draw_text",
    "equivalent",
    "extend",
    "fia",
    "fit",
    "fmt",
    "forest",
    "identified",
    "join",
    "laws",
    "layer",
    "likelihood_ratio",
    "load",
    "load_all",
    "merge",
    "nested",
    "nml",
    "parse",
    "plot_design",
    "plot_estimates",
    "plot_fit",
    "plot_size",
    "plot_survey",
    "pool",
    "power",
    "read_data",
    "recovery",
    "rename",
    "replace",
    "sample_size",
    "save",
    "search",
    "simulate",
    "split",
    "strategies",
    "survey",
    "unorder",
    "verify",
    "where",
]


def __getattr__(name: str) -> Any:
    """`laws` and `strategies` load on first use, as Hypothesis is slow to import."""
    if name in ("laws", "strategies"):
        return importlib.import_module(f"mptalg.{name}")
    raise AttributeError(f"module 'mptalg' has no attribute {name!r}")
