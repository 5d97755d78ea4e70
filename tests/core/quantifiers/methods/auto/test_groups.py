"""AutoQuantifier on validation rows that come in groups."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from priorbench import AutoQuantifier
from priorbench.core.quantifiers.methods.auto.blend import _group_folds
from priorbench.errors import InputError
from tests.core.quantifiers.methods.auto.auto_data import calibrated
from tests.harness import run_suite, values


def quirky_groups(rng, n_groups=30, size=25):
    """Groups of equal rows, each with class shares of its own that its posteriors only hint at."""
    logits = rng.normal(size=(n_groups, 3))
    shares = softmax(logits + 2 * rng.normal(size=logits.shape), axis=1)
    labels = rng.multinomial(1, np.repeat(shares, size, axis=0)).argmax(axis=1)
    return np.repeat(softmax(logits, axis=1), size, axis=0), labels, np.repeat(np.arange(n_groups), size)


def learnt_weight(quantifier):
    return sum(quantifier.weights_.values()) - quantifier.weights_["classifier"]


def test_the_blend_does_not_memorise_groups():
    posteriors, labels, groups = quirky_groups(np.random.default_rng(0))
    quantifier = AutoQuantifier(order=False).fit_posteriors(posteriors, labels, groups=[f"site {g}" for g in groups])
    assert learnt_weight(quantifier) < 0.2
    new = calibrated(np.random.default_rng(1), [100] * 3)[0]
    with_groups = np.diff(quantifier.predict_interval(new)).mean()
    quantifier.fit_posteriors(posteriors, labels)  # the groups are forgotten
    assert learnt_weight(quantifier) > 0.6
    assert with_groups > np.diff(quantifier.predict_interval(new)).mean()


@pytest.mark.parametrize("n_groups", [1, 8, 600])
def test_groups_that_mean_nothing_change_little(n_groups):
    posteriors, labels = calibrated(np.random.default_rng(0), [200] * 3)
    plain = AutoQuantifier().fit_posteriors(posteriors, labels)
    grouped = AutoQuantifier().fit_posteriors(posteriors, labels, groups=np.arange(600) % n_groups)
    bag = posteriors[labels > 0][:150]
    np.testing.assert_allclose(grouped.predict(bag), plain.predict(bag), atol=0.005)


def test_folds_hold_each_group_once_and_keep_every_class():
    groups = np.arange(70) // 10
    labels = np.where(groups == 3, 2, np.arange(70) % 2)
    folds = list(_group_folds(groups, labels))
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(70))
    for kept, held in folds:
        assert set(labels[kept]) == {0, 1, 2}
        assert set(groups[kept]) & set(groups[held]) <= {3}


@pytest.mark.parametrize(
    ("groups", "message"), [([1, 2], "one value for each"), (["a", None, "b", "b"], "row 1 is missing")]
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises(InputError, match=message):
        AutoQuantifier().fit_posteriors(np.full((4, 2), 0.5), [0, 1, 0, 1], groups=groups)


def test_a_suite_hands_over_its_groups(tmp_path, monkeypatch):
    posteriors, labels, groups = quirky_groups(np.random.default_rng(0))
    logits = np.log(posteriors) + 0.01 * np.random.default_rng(1).normal(size=posteriors.shape)
    pd.DataFrame(logits).assign(label=labels, site=groups).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "suite.toml").write_text(
        'kind = "quantification"\nsplits = 1\nmethod = [{ name = "auto" }]\n'
        'dataset = [{ path = "rows.csv", target = "label", group = "site" }]\n'
        'protocol = [{ name = "upp", bag_size = 50, n_bags = 5 }]'
    )
    seen = []
    monkeypatch.setattr(
        "priorbench.core.quantifiers.methods.auto.blend._group_folds", lambda groups, labels: seen.append(groups) or []
    )
    assert len(values(run_suite(tmp_path / "suite.toml", out=tmp_path / "out"), "mae")) == 1
    assert set(np.bincount(seen[0])) == {25}
