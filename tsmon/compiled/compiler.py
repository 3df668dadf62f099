"""Spares Numba the work whose result no kernel uses, which is most of a first run's wait.

Left alone, Numba gives each helper wrappers for Python and C, optimises it, and turns it into
machine code. It does so again for each constant that is passed, and then inside every caller.
Each override here only leaves a step out, so one that a later Numba no longer calls costs time.
"""

from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags
from numba.core.registry import CPUDispatcher
from numba.core.targetconfig import ConfigStack


class Kernel(CPUDispatcher):
    """Python calls its machine code. Another kernel is given a `_Helper` in its place."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self._helpers: dict[str, _Helper] = {}
        super().__init__(function, {}, options | {"no_cfunc_wrapper": True}, _KernelCompiler)

    @property
    def _numba_type_(self) -> Any:
        # A helper inherits its caller's `fastmath`, and who called first must not decide that.
        caller = ConfigStack.top_or_none()
        fastmath = " ".join(sorted(caller.fastmath.flags)) if caller else ""
        if fastmath not in self._helpers:
            options = self.targetoptions | {"no_cpython_wrapper": True}
            self._helpers[fastmath] = _Helper(self.py_func, {}, options, _HelperCompiler)
        return types.Dispatcher(self._helpers[fastmath])

    def __reduce__(self) -> str:
        """Other processes find it by name, and so use the disk cache."""
        return str(self.__qualname__)


class _Helper(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        constants = (types.IntegerLiteral, types.BooleanLiteral)
        args = [arg.literal_type if isinstance(arg, constants) else arg for arg in args]
        return super().get_call_template(args, kws)

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result


class _KernelCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.flags = _Flags(self.state.flags)
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _HelperCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.flags = _Flags(self.state.flags)
        self.state.flags.no_compile, context = True, self.state.targetctx
        library = _HelperLibrary if self.state.flags.nrt else _UncountedHelperLibrary
        self.state.library = library(context.codegen(), function.__qualname__)
        result = super().compile_extra(function)
        # With no machine code to point at, callers know it by its description.
        context.insert_user_function(result.fndesc, result.fndesc, [result.library])
        return result._replace(entry_point=result.fndesc)


class _Flags(Flags):
    """Numba compares these for every operator that it types, and compiles `min` for each set."""

    def __init__(self, flags: Any) -> None:
        super().__init__(flags)
        self._key = self.nrt, self.boundscheck, self.error_model, *sorted(self.fastmath.flags)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags) and self._key == other._key


class _KernelLibrary(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        if module.name == "wrapper":  # it only unpacks arguments, but is longer than most kernels
            for function in module.functions:
                if not function.is_declaration:
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        if module.name != "wrapper":
            super()._optimize_functions(module)


class _HelperLibrary(JITCodeLibrary):
    """Stops at LLVM's intermediate code, which is all that a caller takes."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _UncountedHelperLibrary(_HelperLibrary):
    def _optimize_final_module(self) -> None:
        """With no reference counts to prune first, it is enough to optimise the caller."""
