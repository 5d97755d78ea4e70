import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from priorbench import EMQ, PACC, UPP, AutoQuantifier
from priorbench.core.protocols import bag_prevalences
from priorbench.core.quantifiers.uncertainty.joint import level_of_each, within_simplex
from priorbench.errors import InputError


def rows(rng, n_rows, n_classes):
    y = np.arange(n_rows) % n_classes
    return softmax(2 * (rng.normal(size=(n_rows, n_classes)) + 2 * np.eye(n_classes)[y]), axis=1), y


@pytest.mark.parametrize("kind", [PACC, EMQ, AutoQuantifier])
def test_joint_intervals_hold_for_all_classes_at_once_and_the_others_do_not(kind):
    rng = np.random.default_rng(0)
    held = {False: [], True: []}
    for split in range(4):
        quantifier = kind().fit_posteriors(*rows(rng, 1600, 8))
        pool, y = rows(rng, 8000, 8)
        bags = UPP(128, 60, random_state=split).bags(y)
        true = bag_prevalences(y, bags, 8)
        for joint, found in held.items():
            bounds = quantifier.interval_bags(pool, bags, 0.8, joint=joint)
            found.append(((bounds[..., 0] <= true) & (true <= bounds[..., 1])).all(axis=1).mean())
    assert np.mean(held[False]) < 0.6
    assert np.mean(held[True]) >= 0.8


def test_one_bag_gets_the_same_and_two_classes_need_no_wider_ones():
    rng = np.random.default_rng(0)
    quantifier = PACC().fit_posteriors(*rows(rng, 300, 2))
    bag = rows(rng, 60, 2)[0]
    assert quantifier.predict_interval(bag, joint=True) == pytest.approx(quantifier.predict_interval(bag), abs=1e-6)
    with pytest.raises(InputError, match="not 95"):
        quantifier.predict_interval(bag, 95, joint=True)


@given(st.floats(0.01, 1 - 1e-12), st.integers(3, 1000))
def test_the_level_of_each_class_is_at_least_bonferronis(level, n_classes):
    assert 1 - (1 - level) / n_classes - 1e-15 <= level_of_each(level, n_classes) < 1


@given(st.integers(0, 1000))
def test_narrowing_keeps_every_distribution_that_was_inside(seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.ones(3), 50)
    bounds = (shares[..., None] + [-1, 1] * rng.random((50, 3, 2)) ** 3).clip(0, 1)
    narrowed = within_simplex(bounds)
    assert (narrowed[..., 0] <= shares + 1e-12).all()
    assert (shares <= narrowed[..., 1] + 1e-12).all()
    assert np.ptp(narrowed, axis=2).sum() < np.ptp(bounds, axis=2).sum()
