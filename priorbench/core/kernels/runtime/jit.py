"""How every kernel is compiled and cached.

The cache is keyed by the sources of a kernel and its helpers, the processor, and the versions of Numba and NumPy. When
several processes need the same kernel, one compiles it while the others wait, for at most a minute.
"""

import contextlib
import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.extending import register_jitable
from numpy.typing import ArrayLike, DTypeLike

from priorbench.common.atomic import write_atomically

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough to vectorise sums. Without nnan and ninf, so that checks for NaN and infinity are not optimised away.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}
# How long to wait for another process that is compiling the same kernel. It may have been suspended.
_PATIENCE_SECONDS = 60.0

# The same integer as int64. A literal or a narrower type would compile its callees a second time, or widen to a float.
wide = cast(Callable[[Any], int], np.int64)


def kernel(*, fastmath: bool = False, inline: bool = False) -> Callable[[Function], Function]:
    """`numba.njit` without the GIL, with NumPy's division rules and a disk cache that notices edits to helpers."""

    def compile_lazily(function: Function) -> Function:
        dispatcher = numba.njit(
            nogil=True,
            error_model="numpy",
            no_cfunc_wrapper=True,
            fastmath=set(_REORDERING) if fastmath else False,
            inline="always" if inline else "never",
        )(function)
        if dispatcher is not function:  # NUMBA_DISABLE_JIT hands the function back
            with contextlib.suppress(RuntimeError, OSError):  # no writable folder: compile in every process
                dispatcher._cache = _SourceKeyedCache(function)
                dispatcher.compile = partial(_compile_in_turn, dispatcher.compile, dispatcher._cache)
        return dispatcher

    return compile_lazily


def subroutine(function: Function) -> Function:
    """A function that only kernels call. It compiles sooner than a kernel, and is cached as a part of its callers."""
    return register_jitable(error_model="numpy", fastmath=False, no_cfunc_wrapper=True)(function)


def as_input(array: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """A C-ordered, read-only view (a copy only if needed), so that a kernel compiles once for every kind of array."""
    view = np.require(array, dtype=dtype, requirements=["C", "A", "E"]).view()
    view.flags.writeable = False
    return view


@cache
def _source_digest(folder: Path) -> str:
    """Hash the sources in a kernel's folder and in this one, the only two from which compiled code may come."""
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


class _CodeFiles:
    """One file per compiled signature, named after all that it depends on.

    Numba's own index numbers its files in order of arrival, which lets two processes swap each other's code.
    """

    def __init__(self, folder: Path, stem: str, digest: str) -> None:
        self.folder = folder
        self.stem = stem
        self.digest = digest

    def _path(self, key: object) -> Path:
        name = hashlib.sha256(repr((key, self.digest, numba.__version__, np.__version__)).encode()).hexdigest()
        return self.folder / f"{self.stem}.{name[:24]}.nbc"

    def load(self, key: object) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum = stored[:32]
        code = stored[32:]
        return pickle.loads(code) if hashlib.sha256(code).digest() == checksum else None

    def save(self, key: object, data: object) -> None:
        code = dumps(data)
        write_atomically(self._path(key), hashlib.sha256(code).digest() + code)

    @contextlib.contextmanager
    def turn(self, key: object) -> Iterator[None]:
        """Keep other processes from compiling `key`. The lock only saves work, so a failure to take it is ignored."""
        with contextlib.ExitStack() as held:
            path = self._path(key)
            if not path.exists():
                with contextlib.suppress(OSError, NotImplementedError):  # a time-out is an OSError
                    held.enter_context(FileLock(path.with_suffix(".lock"), timeout=_PATIENCE_SECONDS))
            yield

    def flush(self) -> None:
        for path in self.folder.glob(f"{self.stem}.*.nbc"):
            path.unlink(missing_ok=True)


class _SourceKeyedCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        digest = _source_digest(Path(inspect.getfile(function)).parent)
        self._cache_file = _CodeFiles(Path(self.cache_path), self._impl.filename_base, digest)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs a later compilation, not this call
            super().save_overload(sig, data)

    def turn(self, sig: Any) -> contextlib.AbstractContextManager[None]:
        return self._cache_file.turn(self._index_key(sig, cpu_target.target_context.codegen()))


def _compile_in_turn(compile_or_load: Callable[[Any], Any], code: _SourceKeyedCache, sig: Any) -> Any:
    """Of several processes that need a kernel at once, one compiles it and the others load it."""
    # Numba's lock comes first, as it does for a callee. File locks then nest as the calls do, and cannot deadlock.
    with global_compiler_lock, code.turn(sig):
        return compile_or_load(sig)
