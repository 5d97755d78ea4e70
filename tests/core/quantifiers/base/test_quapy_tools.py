"""QuaPy's own tools, on our quantifiers."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from priorbench import CC, EMQ, PACC, PCC, HDy
from priorbench.core.quantifiers.base.quapy_import import import_quapy
from tests.logistic import STRENGTH, logistic

qp = import_quapy()
X, y = make_classification(600, 6, random_state=0)


@pytest.mark.parametrize("kind", [EMQ, PCC])
def test_a_search_over_calib_and_the_classifier_scores_every_candidate_as_a_plain_fit(kind):
    bags = qp.protocol.UPP(qp.data.LabelledCollection(X[300:], y[300:]), 50, repeats=5)
    grid = {f"classifier__{STRENGTH}": [0.001, 1.0], "calib": [None, "bcts"]}
    search = qp.model_selection.GridSearchQ(kind(LogisticRegression()), grid, bags, refit=False, raise_errors=True)
    scores = search.fit(X[:300], y[:300]).param_scores_
    plain = [
        kind(LogisticRegression(**{STRENGTH: one}), calib=calib) for one in (0.001, 1.0) for calib in (None, "bcts")
    ]
    expected = [qp.evaluation.evaluate(one.fit(X[:300], y[:300]), bags, "mae") for one in plain]
    assert list(scores.values()) == pytest.approx(expected)


@pytest.mark.parametrize("kind", [CC, EMQ, PACC])
def test_the_bootstrap_wraps_ours(kind):
    from joblib import parallel_config
    from quapy.method.confidence import AggregativeBootstrap

    with parallel_config("sequential"):
        bootstrap = AggregativeBootstrap(kind(), n_test_samples=50, random_state=0).fit(X[:300], y[:300])
        np.testing.assert_allclose(bootstrap.predict(X[300:]), kind().fit(X[:300], y[:300]).predict(X[300:]), atol=0.02)


def test_classifier_reads_as_fitted_while_the_argument_stays_as_given():
    given = logistic(C=2)
    fitted = HDy(given).fit(X, np.array(["no", "yes"])[y])
    assert (fitted.neg_label, fitted.pos_label) == ("no", "yes")
    assert fitted.classifier is fitted.classifier_
    assert fitted.get_params()["classifier"] is given
    assert not hasattr(given, "coef_") and not hasattr(clone(fitted).classifier, "coef_")
    assert fitted.set_params(**{f"classifier__{STRENGTH}": 3}).fit(X, y).classifier.get_params()[STRENGTH] == 3
    assert fitted.set_params(classifier=given).classifier is given
