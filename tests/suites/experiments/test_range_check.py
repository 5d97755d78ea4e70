"""A suite's shift test also looks for numbers outside the training range, as `estimate` does."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from priorbench import PCC
from priorbench.datasets import from_memory
from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.checks import CostlyChecks
from priorbench.suites.experiments.data import Loaded
from priorbench.suites.experiments.evaluate import evaluate
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.quantification import QuantifierRecipe
from priorbench.suites.experiments.split import Setting
from priorbench.suites.experiments.splitters import FixedSplit
from priorbench.suites.identity import Seeds


def test_a_few_rows_in_another_unit_fail_a_bag_but_one_that_is_drawn_often_does_not():
    y = np.arange(1200) % 2
    X = np.random.default_rng(0).normal(5 + 3 * y[:, None], size=(1200, 2))
    X[-8:] *= 60
    data = Loaded("calls", from_memory(X, y, name="calls"))
    experiment = Experiment(data, Setting(Seeds(0), FixedSplit())).on_training_rows(
        np.arange(800), np.arange(800, 1200)
    )
    checks = CostlyChecks(3, shift_test=True)
    method = QuantifierRecipe(PCC(), LogisticRegression(), checks=checks).fit(experiment).method
    rows = np.array([np.arange(200), np.arange(200, 400), np.r_[np.arange(192), [399] * 8]])
    bags = Bags.of_test_rows(experiment.split, rows)
    pvalues = evaluate(method, [bags], checks.among(3, experiment.split)).arrays["shift_p"]
    assert (pvalues < 0.05).tolist() == [False, True, False]
