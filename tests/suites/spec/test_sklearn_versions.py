import inspect

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge

from priorbench.suites.spec.sklearn_versions import as_installed
from tests.harness import values

HAS_ALPHA = "alpha" in inspect.signature(LogisticRegression).parameters


@pytest.mark.parametrize(
    ("factory", "old", "new"),
    [
        (LogisticRegression, {"C": 0.25, "tol": 0.1}, {"alpha": 4, "tol": 0.1}),
        (LogisticRegression, {"C": np.inf}, {"alpha": 0}),
        (LogisticRegressionCV, {"Cs": [0.5, 4]}, {"alphas": [2, 0.25]}),
        (LogisticRegressionCV, {"Cs": 5}, {"alphas": 5}),
    ],
)
def test_both_spellings_become_the_installed_one(factory, old, new):
    assert as_installed(factory, old) == as_installed(factory, new)
    assert as_installed(factory, old).items() >= (new if HAS_ALPHA else old).items()


def test_another_estimators_alpha_is_left_alone():
    assert as_installed(Ridge, {"alpha": 4}) == {"alpha": 4}


def test_either_spelling_overrides_the_catalogue_and_no_baseline_is_deprecated(run):
    results = run("""
        kind = "classification"
        splits = 1
        dataset = [{ name = "breast-cancer" }]
        method = [
          { name = "l1" },
          { name = "l1", label = "old", params = { C = 1.0 } },
          { name = "l1", label = "new", params = { alpha = 1.0 } },
          { name = "l1-cv" },
          { name = "l2-cv" },
        ]
    """)
    default, old, new = (values(results, "log_loss", method=method).item() for method in ("l1", "old", "new"))
    assert old == new != default
    assert not results.failures
    assert not [message for one in results.outcomes for message in one.record.warnings if "deprecat" in message]
