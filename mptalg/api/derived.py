"""The argument `derive`, which several functions take."""

from __future__ import annotations

from mptalg.api.model import Model, Texts, listed_texts
from mptalg.core.derived import Derived
from mptalg.formats.files import source_of
from mptalg.language.derived import read_derived


def derived_of(texts: Texts, model: Model) -> list[Derived]:
    """From definitions such as "diff = d_high - d_low"."""
    return read_derived([source_of("--derive", text) for text in listed_texts(texts)], model)
