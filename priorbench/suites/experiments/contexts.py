"""The contexts of a split's rows, such as sites or devices. Unlike units, they recur among the test rows."""

import numpy as np

from priorbench.suites.experiments import grouping
from priorbench.suites.experiments.adapter import NotApplicable
from priorbench.suites.experiments.experiment import Experiment


def training_contexts(experiment: Experiment) -> np.ndarray:
    """Each training row's value in the column that the test bags go by, or else in the dataset's own such column."""
    split = experiment.split
    columns = [getattr(source, "column", None) for source in experiment.bag_sources.values()]
    column = next(filter(None, [*columns, split.data.column]), None)
    if column is None:
        raise NotApplicable('it needs a column of contexts, such as sites: set that aside, as aside = ["site"]')
    values = grouping.column_of(split.dataset, column, "column")
    codes = grouping.coded(values)[0]
    if len(split.test_rows) and not np.isin(codes[split.test_rows], codes[split.train_rows]).any():
        raise NotApplicable(
            f"it is for bags from known contexts, but no test value of '{column}' is among the training rows. "
            f'To test on known ones, write aside = ["{column}"] in place of group or time'
        )
    return values[split.train_rows]
