"""The machine and the libraries that a number depends on."""

import os
import platform
from collections.abc import Iterator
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
    """In bytes, within the limit of a container or a batch job."""
    own = psutil.Process().memory_info().rss
    limits = [*memory_limits(), *slurm_limits()]
    return min([psutil.virtual_memory().available, *(limit - own for limit in limits)])


def slurm_limits() -> Iterator[int]:
    """The memory that a SLURM job was granted on this node. By default no control group holds it to that."""
    for name, count in (("SLURM_MEM_PER_NODE", "1"), ("SLURM_MEM_PER_CPU", os.environ.get("SLURM_CPUS_ON_NODE"))):
        megabytes = os.environ.get(name, "")
        if megabytes.isdecimal() and int(megabytes):  # 0 grants all of the node's
            yield int(count or usable_cores()) * int(megabytes) * 2**20


def memory_limits(membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")) -> Iterator[int]:
    """The limits of this process's control group and of all above it. SLURM sets a job's on one of those."""
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        group = Path(name.lstrip("/"))
        file = "memory.limit_in_bytes" if controllers else "memory.max"  # versions 1 and 2 of control groups
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # not visible from a container, or "max"
                yield int((root / controllers / level / file).read_text())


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
