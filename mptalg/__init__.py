"""A language and library for multinomial processing tree (MPT) models."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mptalg import laws as laws
    from mptalg import strategies as strategies
    from mptalg import syntax as syntax
    from mptalg.api import *  # noqa: F403
    from mptalg.api import enumerate as enumerate
    from mptalg.api.model import *  # noqa: F403

_MODULES = ("laws", "strategies", "syntax")


def __getattr__(name: str) -> Any:
    """Names load on first use, so that the command can catch a Ctrl-C during the imports."""
    if name in _MODULES:
        return importlib.import_module(f"mptalg.{name}")
    api = importlib.import_module("mptalg.api")
    if name == "__all__":
        return [*api.__all__, *_MODULES]
    if name not in (*api.__all__, "enumerate", "__version__"):
        raise AttributeError(f"module 'mptalg' has no attribute {name!r}")
    value = globals()[name] = getattr(api, name)
    return value


def __dir__() -> list[str]:
    return sorted([*__getattr__("__all__"), "enumerate", "__version__"])
