"""The EM column of the `uci` suite, beside the same experiment through QuaPy's GridSearchQ."""

import contextvars
import dataclasses
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

from priorbench.studies.speed.measuring import Row, compared, each_thread_count, import_peer, largest_difference
from priorbench.studies.suite_files import SUITES
from priorbench.suites.experiments.bags import bag_source
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.posterior_cache import posterior_cache
from priorbench.suites.experiments.quantification import QuantifierRecipe
from priorbench.suites.experiments.timing import interleaved_medians, timed
from priorbench.suites.identity import Seeds
from priorbench.suites.planning.quantifiers import listed
from priorbench.suites.spec.parameters import decoded, for_classifier, split_parameters
from priorbench.suites.spec.schema import MethodSpec
from priorbench.suites.spec.sklearn_versions import as_installed

_NOTE = (
    "The published UCI experiment is timed whole, from the split to the last test bag. GridSearchQ runs once, with as "
    "many processes as we have threads, which are started beforehand."
)


def _through_quapy(recipe: QuantifierRecipe, experiment: Experiment, n_jobs: int, n_bags: int = 0) -> np.ndarray:
    """The estimates of the test bags. `n_bags` replaces the experiment's numbers of bags."""
    quapy = import_peer("quapy", "QuaPy")[0]
    split = dataclasses.replace(experiment).split
    tuning = recipe.search.spec
    [factors] = [source.factors for source in experiment.bag_sources.values()]

    def bags(rows: Any, count: int) -> Any:
        return quapy.protocol.UPP(rows, factors["bag_size"], repeats=n_bags or count)

    training, test = map(quapy.data.LabelledCollection, (split.X_train, split.X_test), (split.y_train, split.y_test))
    kept, held = training.split_stratified(1 - tuning.share, random_state=tuning.seed)
    own, of_classifier = split_parameters(decoded(recipe.search.choices))
    search = quapy.model_selection.GridSearchQ(
        quapy.method.aggregative.EMQ(recipe.classifier),
        own | for_classifier(as_installed(type(recipe.classifier), of_classifier)),
        bags(held, tuning.n_bags),
        n_jobs=n_jobs,
        raise_errors=True,
    )
    with warnings.catch_warnings(action="ignore"):
        return quapy.evaluation.prediction(search.fit(*kept.Xy).best_model(), bags(test, factors["n_bags"]))[1]


def em_column(experiment: Experiment) -> Iterator[Row]:
    [suite] = SUITES.load("uci")
    [(_, recipe)] = listed(MethodSpec(name="emq"), suite.spec)
    assert isinstance(recipe, QuantifierRecipe)
    [protocol] = suite.spec.protocol
    published = dataclasses.replace(
        experiment,
        setting=dataclasses.replace(experiment.setting, seeds=Seeds(suite.spec.seed, literal=True)),
        bag_sources={protocol.name: bag_source(protocol.name, protocol.model_extra or {}, experiment.data)},
    )

    def ours() -> np.ndarray:
        """With no posteriors of an earlier round, in memory or on disk."""
        context = contextvars.copy_context()
        context.run(posterior_cache.set, None)
        return context.run(recipe.run, dataclasses.replace(published))[1]["estimated_0"]

    for threads in each_thread_count():
        with threadpool_limits(1):  # as in a suite: more BLAS threads only slow such small fits down, on either side
            estimates = ours()
            _through_quapy(recipe, published, threads, n_bags=2)
            theirs, seconds = timed(partial(_through_quapy, recipe, published, threads))
            both = [*interleaved_medians([ours], 0), seconds]
        check = largest_difference(estimates, theirs, 1e-6, "a test bag's prevalence")
        yield compared(threads, both, f"{import_peer('quapy', 'QuaPy')[1]}, GridSearchQ", check, note=_NOTE)
    get_reusable_executor(reuse=True).shutdown()  # GridSearchQ's processes would outlive the benchmark
