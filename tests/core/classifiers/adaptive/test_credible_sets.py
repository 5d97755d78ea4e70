"""A list of features that holds: on correlated columns, copies, groups, weights and covariates."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import log_loss

from priorbench import AdaptiveARDClassifier
from priorbench.core.classifiers.adaptive import selection
from priorbench.datasets import Store
from priorbench.errors import InputError
from tests.logistic import logistic


def draw(logits, rng):
    return rng.random(len(logits)) < expit(logits)


def listed(model):
    return [one.tolist() for one in model.credible_sets()]


def patients(seed, n_patients=80, n_features=100, weight=0.0, noise=0.3):
    rng = np.random.default_rng(seed)
    own = rng.standard_normal((n_patients, n_features))
    groups = np.arange(n_patients).repeat(4)
    X = own[groups] + noise * rng.standard_normal((len(groups), n_features))
    return X, draw(weight * own[:, 0], rng)[groups], groups


def sites(seed, n_sites, n_features=60):
    """The outcome depends on feature 0, and on the site, which features 1 and 2 mark."""
    rng = np.random.default_rng(seed)
    site = np.arange(360) % n_sites
    effects = rng.permutation(np.linspace(-1.5, 1.5, n_sites))[site]
    X = rng.standard_normal((360, n_features))
    y = draw(1.5 * X[:, 0] + effects, rng)
    X[:, 1:3] += 2 * effects[:, None]
    return X, y, site


@pytest.mark.parametrize("n_features", [100, 400])
def test_noise_in_several_rows_a_patient_gives_no_set_and_no_confidence(n_features):
    for seed in range(4):
        X, y, groups = patients(seed, n_features=n_features)
        model = AdaptiveARDClassifier().fit(X, y, groups=groups)
        assert not model.credible_sets()
        assert model.inclusion_probability_.max() < 0.9
        X_new, y_new, _ = patients(seed + 10, n_features=n_features)
        assert log_loss(y_new, model.predict_proba(X_new)) < 0.78


def test_a_signal_in_several_rows_a_patient_is_found_with_the_patients_precision():
    X, y, groups = patients(0, weight=2.5, noise=0.1)
    model = AdaptiveARDClassifier().fit(X, y, groups=groups)
    assert listed(model) == [[0]]
    one_each = AdaptiveARDClassifier().fit(X[::4], y[::4])
    np.testing.assert_allclose(model.credible_interval()[0], one_each.credible_interval()[0], rtol=0.1)


@pytest.mark.parametrize("is_declared", [False, True])
def test_copies_count_once(is_declared):
    X, y, _ = patients(0, weight=2.0)
    X = X[::4]
    y = y[::4]
    rows = np.arange(80).repeat(3)
    copied = AdaptiveARDClassifier().fit(X[rows], y[rows], groups=rows if is_declared else None)
    plain = AdaptiveARDClassifier().fit(X, y)
    np.testing.assert_allclose(copied.inclusion_probability_, plain.inclusion_probability_, atol=1e-6)
    np.testing.assert_allclose(copied.predict_proba(X), plain.predict_proba(X), atol=1e-6)


def test_copies_within_large_groups_count_once():
    X, y, site = sites(0, 3)
    rows = np.arange(360).repeat(3)
    copied = AdaptiveARDClassifier().fit(X[rows], y[rows], groups=site[rows])
    np.testing.assert_allclose(copied.coef_, AdaptiveARDClassifier().fit(X, y, groups=site).coef_, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_weights_are_no_evidence(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((300, 50))
    y = np.arange(300) < 20
    balanced = AdaptiveARDClassifier(class_weight="balanced").fit(X, y)
    heavy = AdaptiveARDClassifier().fit(X, y, sample_weight=np.where(y, 500.0, 40.0))
    plain = AdaptiveARDClassifier().fit(X, y)
    np.testing.assert_allclose(balanced.inclusion_probability_, plain.inclusion_probability_, atol=0.15)
    assert not heavy.get_support().any()
    for model in (balanced, heavy):
        assert not model.credible_sets()
        assert not model.is_spread_


@pytest.mark.parametrize("n_sites", [2, 3, 8])
def test_a_few_large_groups_leave_power_and_their_markers_are_not_the_outcomes(n_sites):
    X, y, site = sites(n_sites, n_sites)
    assert len(AdaptiveARDClassifier().fit(X, y).credible_sets()) > 1
    model = AdaptiveARDClassifier().fit(X, y, groups=site)
    assert listed(model) == [[0]]
    assert model.inclusion_probability_[1:3].max() < 0.5


def test_groups_of_one_class_each_prove_no_marker():
    X, _, site = sites(0, 4)
    model = AdaptiveARDClassifier().fit(X + 3.0 * np.eye(60)[5] * (site % 2)[:, None], site % 2, groups=site)
    assert not model.credible_sets()
    assert not model.get_support().any()


@pytest.mark.parametrize("n_features", [60, 500])
@pytest.mark.parametrize("is_numbered", [False, True])
def test_a_batch_that_is_adjusted_for_becomes_no_gene(n_features, is_numbered):
    X, y, batch = sites(1, 4, n_features)
    covariates = pd.DataFrame({"batch": batch} if is_numbered else {f"batch {k}": batch == k for k in range(4)})
    frame = pd.DataFrame(X).add_prefix("gene ").join(covariates)
    model = AdaptiveARDClassifier(adjust=list(covariates)).fit(frame, y)
    assert listed(model) == [[0]]
    assert model.get_support(indices=True).tolist() == [0]
    assert (model.inclusion_probability_[model.covariates_] == 1).all()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_features", [0, 30, 600])
def test_a_covariate_is_not_shrunk(n_features, container):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, n_features + 1))
    y = draw(0.8 * X[:, -1], rng)
    expected = logistic(C=1e6).fit(X[:, -1:], y).coef_[0, 0]
    model = AdaptiveARDClassifier(adjust=[n_features]).fit(container(X), y)
    assert model.conditional_coef_[-1] == pytest.approx(expected, rel=0.05)
    new = rng.standard_normal(X.shape)
    assert np.polyfit(new[:, -1], model.decision_function(new), 1)[0] == pytest.approx(expected, rel=0.25)
    assert model.credible_interval()[-1, 0] > 0
    assert not model.credible_sets()


@pytest.mark.parametrize(
    ("adjust", "message"), [(["agee"], "no column of X.*age"), ([2], "from 0 to 1"), ([0.5], "from"), ("x", "'x'")]
)
def test_an_unknown_covariate_is_refused(adjust, message):
    frame = pd.DataFrame({"age": [1.0, 2, 3, 4], "gene": [2.0, 1, 4, 3]})
    with pytest.raises(InputError, match=message):
        AdaptiveARDClassifier(adjust=adjust).fit(frame, [0, 1, 0, 1])


@pytest.mark.parametrize("n_further", [0, 9])
def test_features_that_could_replace_each_other_share_a_set_and_its_probability(n_further):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 40))
    X[:, 1] = X[:, 0]
    X[:, 2] = 3.0 - X[:, 0]
    model = AdaptiveARDClassifier().fit(X, draw(2 * X[:, 0] + X[:, 5 : 6 + n_further].sum(axis=1), rng))
    first, *others = model.describe_sets()
    assert sorted(first.features) == [0, 1, 2]
    assert sorted(one.features.tolist() for one in others) == [[j] for j in range(5, 6 + n_further)]
    np.testing.assert_allclose(first.probabilities, 1 / 3, atol=1e-3)
    assert model.inclusion_probability_[:3].sum() == pytest.approx(1.0, abs=0.05)
    assert model.get_support()[:3].sum() == 1


def test_an_interval_is_symmetric_and_holds_the_weight():
    covered = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((120, 200))
        model = AdaptiveARDClassifier().fit(X, draw(2 * X[:, 0], rng))
        low, high = model.credible_interval()[0]
        assert (low + high) / 2 == pytest.approx(model.conditional_coef_[0])
        covered.append(low < 2 < high)
    assert np.mean(covered) >= 0.85


def test_a_spread_signal_is_told_from_a_sparse_one():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 400))
    y = draw(3 * X[:, 0], rng)
    assert not AdaptiveARDClassifier().fit(X, y).is_spread_
    X[:, 1:100] += 0.4 * (np.arange(200) % 2)[:, None]
    assert AdaptiveARDClassifier().fit(X, np.arange(200) % 2).is_spread_


def test_each_set_names_its_class():
    rng = np.random.default_rng(0)
    y = np.array(list("abc"))[np.arange(300) % 3]
    X = rng.standard_normal((300, 20))
    X[:, 4] += 2 * (y == "a")
    X[:, 9] += 2 * (y == "c")
    found = AdaptiveARDClassifier().fit(X, y).describe_sets()
    assert [one.features.tolist() for one in found if one.label == "a"] == [[4]]
    assert {tuple(one.features) for one in found} == {(4,), (9,)}


def test_predictions_need_no_selection_and_a_pickle_holds_no_rows(monkeypatch):
    X, y, _ = patients(0, 500, 20, weight=2.0, noise=3.0)
    with monkeypatch.context() as patch:
        patch.setattr(selection, "find_signals", None)
        model = AdaptiveARDClassifier().fit(X, y)
        model.predict_proba(X)
    stored = pickle.dumps(model)
    assert len(stored) < X.nbytes / 20
    assert listed(pickle.loads(stored)) == listed(model) == [[0]]


@pytest.mark.parametrize("name", ["colon", "prostate"])
def test_sets_hold_genes_planted_in_a_real_matrix(name, data_dir):
    X = Store(data_dir).load(name).X
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    rng = np.random.default_rng(0)
    holds = []
    for _ in range(60):
        true = rng.choice(X.shape[1], 3, replace=False)
        model = AdaptiveARDClassifier().fit(X, draw(X[:, true] @ rng.choice([-1.5, 1.5], 3), rng))
        holds += [np.isin(true, one).any() for one in model.credible_sets()]
    assert len(holds) >= 15
    assert np.mean(holds) >= 0.85


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(60))
def test_few_coarse_and_grouped_rows_give_sound_answers(seed):
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([3, 8, 40, 150])
    X = rng.standard_normal((n_rows, rng.choice([1, 2, 9, 60])))
    X = [X, X.round(), 1.0 * (X > 1), X[rng.integers(n_rows, size=n_rows)]][rng.integers(4)]
    y = np.digitize(X[:, 0] + rng.choice([0, 1]) * rng.standard_normal(n_rows), [0.5, 1.2][: rng.integers(1, 3)])
    y[:2] = 0, 1
    groups = [None, rng.integers(rng.choice([1, 2, 5, 30]), size=n_rows), y][rng.integers(3)]
    model = AdaptiveARDClassifier(adjust=[None, [X.shape[1] - 1]][rng.integers(2)])
    model.fit([np.asarray, sparse.csr_array][rng.integers(2)](X), y, groups=groups)
    assert np.isfinite(model.predict_proba(X)).all()
    assert np.isfinite(model.credible_interval()).all()
    assert ((model.inclusion_probability_ >= 0) & (model.inclusion_probability_ <= 1)).all()
    inclusion = np.atleast_2d(model.inclusion_probability_).max(axis=0)
    for members in model.credible_sets(0.9):
        assert inclusion[members].sum() >= 0.9 - 1e-9
        assert not np.isin(members, model.covariates_).any()
