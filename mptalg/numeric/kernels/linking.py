"""Only a whole kernel is optimised across functions and turned into machine code.

Numba does both for each function that a kernel calls, its own `np.zeros` and `max` too, and then
again inside the kernel. The address of such a copy is never used.
"""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler

# How the names of the functions start through which Python and C call compiled code.
_FROM_PYTHON, _FROM_C = "_ZN7cpython", "cfunc."


class _Code(codegen.JITCodeLibrary):  # type: ignore[misc]
    """The LLVM code of a function, with that of the functions which it calls."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith(_FROM_PYTHON):
                # It is long, and does little but call the interpreter to unpack each array.
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Numba sets up its passes anew for each function, even for one that is only declared."""
        module.data_layout = self._codegen._data_layout
        defined = (function for function in module.functions if not function.is_declaration)
        worthwhile = [x for x in defined if not x.name.startswith((_FROM_PYTHON, _FROM_C))]
        super()._optimize_functions(SimpleNamespace(functions=worthwhile))


class _NoMachineCode:
    """Stands in for the generator of machine code, where Numba would store a pointer in that."""

    def set_env(self, *_: object) -> None:
        pass


class _Part(_Code):
    """Of a function that only compiled code calls."""

    _is_part = False
    """A kernel that is read from the cache meanwhile gets this class too, but no `finalize`."""

    def finalize(self) -> None:
        for library in dict.fromkeys(self._linking_libraries):
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self._finalized = self._is_part = True

    @property
    def codegen(self) -> Any:
        return _NoMachineCode() if self._is_part else self._codegen


class KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    """Whatever is compiled on the way becomes a part. Numba holds its global lock meanwhile."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        generator = self.state.targetctx.codegen()
        self.state.library = _Code(generator, function.__qualname__)
        self.state.library.enable_object_caching()
        before, generator._library_class = generator._library_class, _Part
        try:
            return super().compile_extra(function)
        finally:
            generator._library_class = before
