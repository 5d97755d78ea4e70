"""The machine and the libraries that a number depends on."""

import os
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import psutil
from joblib import cpu_count

import priorbench
from priorbench.suites.identity import INSTALLED, digest, file_digest

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba", "llvmlite", "quapy")


@cache
def library_versions() -> dict[str, str]:
    python = ".".join(platform.python_version_tuple()[:2])
    return {"priorbench": priorbench.__version__, "python": python} | {name: _version(name) for name in _LIBRARIES}


def _version(distribution: str) -> str:
    """With a hash of the source for an editable install, whose version stays while it is edited."""
    spec = find_spec(distribution.replace("scikit-learn", "sklearn"))
    folder = Path(str(spec and spec.origin)).parent
    if spec is None or INSTALLED & set(folder.parts):
        return metadata.version(distribution)
    source = digest([file_digest(file) for file in sorted(folder.rglob("*.py*")) if file.suffix != ".pyc"])
    return f"{metadata.version(distribution)}+{source[:12]}"


def available_memory() -> int:
    """In bytes, within a container's limit."""
    available = psutil.virtual_memory().available
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):  # no such control group, or "max"
            own = psutil.Process().memory_info().rss
            available = min(available, int(Path("/sys/fs/cgroup", limit).read_text()) - own)
    return available


def usable_cores() -> int:
    """Respects CPU affinity, container quotas and NUMBA_NUM_THREADS."""
    return max(1, min(cpu_count(), int(os.environ.get("NUMBA_NUM_THREADS") or cpu_count())))


@cache
def machine() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    model = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), None)
    return {
        "processor": model or platform.processor() or platform.machine(),
        "cores": str(usable_cores()),
        "system": f"{platform.system()} {platform.machine()}",
    } | {name: os.environ[name] for name in ("OPENBLAS_CORETYPE", "NUMBA_CPU_NAME") if name in os.environ}
