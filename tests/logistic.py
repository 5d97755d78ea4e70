"""Logistic regression under every scikit-learn, which calls its strength C or alpha."""

from sklearn.linear_model import LogisticRegression

from priorbench.suites.spec.sklearn_versions import as_installed

[STRENGTH] = as_installed(LogisticRegression, {"C": 1})


def logistic(**params):
    return LogisticRegression(**as_installed(LogisticRegression, params))
