"""The machine and the libraries that a number depends on."""

import os
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from joblib import cpu_count

import priorbench

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba", "llvmlite", "quapy")


@cache
def library_versions() -> dict[str, str]:
    python = ".".join(platform.python_version_tuple()[:2])
    return {"priorbench": priorbench.__version__, "python": python} | {
        name: metadata.version(name) for name in _LIBRARIES
    }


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
