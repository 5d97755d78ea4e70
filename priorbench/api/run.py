"""`priorbench.run`. It imports little, so that the workers can start before this process has done its own imports."""

import contextlib
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from priorbench.api.request import PathLike, Request, Suite
from priorbench.errors import IncompleteRunWarning
from priorbench.suites.execution.launching import Launcher, launching

if TYPE_CHECKING:
    from priorbench.api.results import Results

Names = str | Iterable[Any] | Mapping[str, Any] | None


def run(
    *suites: Suite | Iterable[Suite],
    out: PathLike | None = None,
    data_dir: PathLike | None = None,
    offline: bool | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    data: Any = None,
    target: Any = None,
    text_column: str | None = None,
    encoder: Any = None,
    test: Any = None,
    group: Any = None,
    time: Any = None,
    adjust: str | Iterable[str] | None = None,
    read: Mapping[str, Any] | None = None,
    keep_copies_together: bool = False,
    datasets: Names = None,
    methods: Names = None,
    splits: int | None = None,
    seed: int | None = None,
    min_class_size: int | None = None,
    timeout: float | None = None,
    fresh: bool = False,
    debug: bool = False,
    quiet: bool = False,
) -> "Results":
    """Run suites and write the run folder. The keywords are the flags of `priorbench run`.

    Parameters
    ----------
    *suites : str, path or dict
        Names of built-in suites, paths of suite files, or dicts with the keys of such a file, in which estimators,
        classes, functions and data may stand for their names. By default, "quick".
    out : path, optional
        The run folder. By default, runs/SUITE. Tasks that it already has are not run again.
    data_dir : path, optional
        A folder of dataset files. By default, the variable PRIORBENCH_DATA.
    offline : bool, optional
        Never download. By default, the variable PRIORBENCH_OFFLINE.
    jobs : int, optional
        The number of workers. By default, one for each core, as far as memory allows.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then run the tasks.
    data : path, DataFrame, array or sparse matrix, optional
        Your own data, in place of the suites' datasets.
    target : str or array, optional
        The column of `data` with the labels, or the labels themselves. In a file, by default the last column.
    text_column : str, optional
        A column of `data` with free text, which becomes TF-IDF features.
    encoder : str or object, optional
        A pretrained model's name or folder, or an object with `encode(texts)`. Its embeddings replace TF-IDF.
    test : path, optional
        A file of test rows, in place of random splits. Rows without labels are classified into predictions.csv.
    group : str or array, optional
        A column whose values each stay on one side of a split.
    time : str or array, optional
        A column to split by: methods train on earlier rows, and are tested on later ones.
    adjust : str or list of str, optional
        Covariates, such as age and batch. A feature is selected only for what it adds to them.
    read : dict, optional
        Keys of the file reader, such as {"header": False}.
    keep_copies_together : bool, default=False
        Keep identical rows on one side of a split.
    datasets : list or dict, optional
        Only these datasets: names, or a mapping from a name to (X, y).
    methods : list or dict, optional
        Only these methods: names and estimators, or a mapping from a name to an estimator or function.
    splits : int, optional
        The number of splits of each dataset. By default, the suite's.
    seed : int, optional
        The seed that all others derive from. By default, the suite's.
    min_class_size : int, optional
        Drop the classes with fewer rows.
    timeout : float, optional
        The seconds that one task may take.
    fresh : bool, default=False
        Redo the tasks that the folder already has.
    debug : bool, default=False
        Run the tasks in this process, so that `breakpoint()` works, and raise the first error.
    quiet : bool, default=False
        Print no progress and no notes.

    Returns
    -------
    Results
    """
    options = {name: value for name, value in locals().items() if name != "suites"}
    given: list[Suite] = []
    for group in suites:
        given += [group] if isinstance(group, str | os.PathLike | Mapping) else group
    request = Request(given or ["quick"], options)
    request.check_resources()
    with contextlib.nullcontext(Launcher()) if debug else launching() as launcher:
        from priorbench.api.running import carry_out

        results = carry_out(request, launcher)
    failures = results.failures
    if failures:
        first = failures[0]
        warnings.warn(
            f"{len(failures)} of {len(results.outcomes)} tasks gave no result, such as {first.method} on "
            f"{first.dataset}: {first.record.reason}",
            IncompleteRunWarning,
            stacklevel=2,
        )
    return results
