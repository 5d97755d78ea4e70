"""Runs tasks in the calling process, where a debugger can stop them."""

import random
import sys
from collections.abc import Generator, Sequence
from pathlib import Path

import numpy as np

from priorbench.suites.environment import usable_cores
from priorbench.suites.execution.task_runner import Finished, TaskRunner
from priorbench.suites.inputs import Watch
from priorbench.suites.tasks import Batch


def run_here(batches: Sequence[Batch], posteriors: Path | None) -> Generator[Finished, None, None]:
    """Each task as it finishes. The first error is raised as it is."""
    watch = Watch()
    path = list(sys.path)
    states = np.random.get_state(), random.getstate()  # noqa: NPY002
    try:
        for batch in batches:
            runner = TaskRunner(batch, watch, posteriors, raises=True)
            for task in batch.tasks:
                yield runner.run(task, usable_cores())
    finally:
        sys.path[:] = path
        np.random.set_state(states[0])  # noqa: NPY002
        random.setstate(states[1])
