"""The decorator for every Numba kernel, with a disk cache that cannot go stale."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from platformdirs import user_cache_path

from tsmon.compiled.compiler import Kernel

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from tsmon\.([\w.]+) import (\w*)", re.MULTILINE)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile a function on first use. It releases the GIL, and divides by zero as NumPy does.

    Options are `numba.njit`'s. Full `fastmath=True` removes NaN checks, so keep it for kernels
    whose input was checked. A kernel that makes no array can say `allocates=False`. It then
    keeps no reference counts, which in a loop over readings can cost more than the work.
    """
    if function is None:
        return partial(kernel, **options)
    if numba.config.DISABLE_JIT:
        return function
    options["_nrt"] = options.pop("allocates", True)
    folder = _cache_folder(Path(function.__code__.co_filename))
    compiled = Kernel(function, {"nopython": True, "nogil": True, "error_model": "numpy"} | options)
    if folder is not None:
        # Numba reads this setting once, as it makes the function's cache.
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_folder
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A helper that makes no array, and is compiled into each kernel that calls it."""
    return kernel(allocates=False, forceinline=True)(function)


def awaits_caching(function: Any) -> bool:
    """Whether a kernel's module has a cache folder with nothing in it yet."""
    folder = _cache_folder(Path(function.__code__.co_filename))
    return folder is not None and not numba.config.DISABLE_JIT and not any(folder.rglob("*.nbc"))


@cache
def _cache_folder(source: Path) -> Path | None:
    """A folder named by the text of `source` and all it imports; None if none is writable.

    Numba watches only a kernel's own file, and would keep the old code of a helper edited in
    another.
    """
    digest = hashlib.sha256()
    for path in sorted(_with_imports(source)):
        digest.update(path.read_bytes())
    root = Path(numba.config.CACHE_DIR or user_cache_path("tsmon"))
    folder = root / f"{source.stem}-{digest.hexdigest()[:16]}"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def _with_imports(source: Path) -> set[Path]:
    found, pending = set(), [source]
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending.extend(_imported_by(path))
    return found


@cache
def _imported_by(source: Path) -> list[Path]:
    candidates = []
    for module, name in _IMPORT.findall(source.read_text(encoding="utf-8")):
        stem = _PACKAGE.joinpath(*module.split("."))
        candidates += [stem.with_suffix(".py"), stem / "__init__.py", stem / f"{name}.py"]
    return [path for path in candidates if path.is_file()]
