"""How many workers fit into memory, and which batch goes first. Both are estimates, and change no number."""

from collections.abc import Sequence

from scipy import sparse

from priorbench.suites.environment import available_memory, usable_cores
from priorbench.suites.tasks import Batch

_WORKER_BYTES = 600 << 20  # the libraries, and posteriors held in memory
_COPIES = 8  # in transit, as a dataset, split, prepared, in folds and inside the method


def _values(batch: Batch) -> int:
    data = batch.experiment.data
    dataset = getattr(data, "dataset", None)
    X = getattr(dataset, "X", None)
    features = 2 * X.nnz if X is not None and sparse.issparse(X) else data.info.rows * data.info.features
    if dataset is not None and dataset.encoder is not None:
        features += max(data.info.rows, len(dataset.encoder.vectors)) * dataset.encoder.vectors.shape[1]
    return features + data.info.rows * len(data.info.classes)


def affordable_jobs(batches: Sequence[Batch]) -> dict[int, list[Batch]]:
    """The batches by how many of their size can run at once, so that one large dataset does not hold up the rest."""
    memory = available_memory()
    cores = usable_cores()
    groups: dict[int, list[Batch]] = {}
    for batch in batches:
        jobs = memory // (_WORKER_BYTES + _COPIES * 8 * _values(batch))
        groups.setdefault(max(1, min(cores, jobs)), []).append(batch)
    return groups


def largest_first(batches: Sequence[Batch]) -> list[Batch]:
    """So that no worker starts a long batch when the others are about to finish.

    The largest of each set of methods leads, so that in a first run the workers compile different kernels.
    """
    ordered = sorted(batches, key=lambda one: -_values(one) * len(one.experiment.data.info.classes) * len(one.tasks))
    leaders: dict[frozenset[str], int] = {}
    for position, batch in enumerate(ordered):
        leaders.setdefault(frozenset(task.method.info.name for task in batch.tasks), position)
    leading = set(leaders.values())
    return [ordered[at] for at in sorted(range(len(ordered)), key=lambda at: at not in leading)]
