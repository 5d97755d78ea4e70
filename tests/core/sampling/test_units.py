"""Which rows belong together, and what they are worth."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from priorbench.core.sampling.equal_rows import row_codes, row_hashes
from priorbench.core.sampling.parts import unit_folds
from priorbench.core.sampling.units import are_independent, find_copies, ties_stay_in_units, with_copies
from priorbench.core.sampling.worth import bag_repeats, effective_sizes, unit_correlation

every_form = pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, pd.DataFrame])


@every_form
def test_equal_rows_are_found_in_any_form(form):
    rows = [[0.0, 1.0], [np.nan, 2.0], [-0.0, 1.0], [1.0, 0.0], [np.nan, 2.0]]
    assert row_codes(form(rows)).tolist() == [0, 1, 0, 2, 1]


@every_form
def test_a_shuffle_tells_copies_from_rows_that_chance_makes_equal(form):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    coarse = (rng.random((600, 3)) < 0.3 + 0.3 * y[:, None]).astype(float)
    copied = np.vstack([rng.integers(4, size=(300, 12))] * 2).astype(float)
    assert are_independent(find_copies(form(coarse), y))
    assert find_copies(form(copied), np.tile(y[:300], 2)).tolist() == [*range(300)] * 2


@pytest.mark.parametrize(("n_texts", "n_rows", "n_units"), [(80, 100, 80), (4, 100, 100), (50, 1000, 50)])
def test_a_repeated_document_is_a_copy_unless_all_are_stock_answers(n_texts, n_rows, n_units):
    texts = [f"review {at % n_texts}" for at in range(n_rows)]
    assert len(np.unique(find_copies(texts, np.arange(n_rows) % 2))) == n_units


def test_one_column_has_copies_only_if_it_is_fine():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=100)
    values = rng.normal(y)[:, None]
    assert len(np.unique(find_copies(values.repeat(10, axis=0), y.repeat(10)))) == 100
    assert are_independent(find_copies(values.round(), y))


def test_a_forests_equal_votes_are_no_copies():
    rng = np.random.default_rng(0)
    shares = rng.uniform(size=1000)
    votes = rng.binomial(100, shares) / 100
    y = rng.random(1000) < shares
    assert are_independent(find_copies(np.column_stack([1 - votes, votes]), y, are_posteriors=True))


def test_groups_that_share_a_copy_are_one_unit_unless_all_do():
    groups = np.arange(12) // 2
    copies = np.arange(12)
    copies[2] = 1
    assert with_copies(groups, copies).tolist() == [0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert with_copies(groups, (np.arange(12) + 1) // 2).tolist() == groups.tolist()


def test_ties_between_units_do_not_tell_them():
    codes = np.arange(300) // 10
    assert ties_stay_in_units(codes, codes // 2)
    assert not ties_stay_in_units(codes, np.arange(300) % 30)


@pytest.mark.parametrize("correlation", [0, 0.3, 1])
def test_design_effects_are_the_inflation_of_a_mean_s_variance(correlation):
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [4000, 1000])
    units = np.append(np.arange(4000) // 10, 400 + np.arange(1000) // 2)
    shared = correlation**0.5 * rng.normal(size=(900, 3))[units]
    points = shared + (1 - correlation) ** 0.5 * rng.normal(size=(5000, 3)) + 5 * labels[:, None]
    sizes = effective_sizes(labels, units, 2, unit_correlation(points, labels, units))
    np.testing.assert_allclose([4000, 1000] / sizes, [1 + 9 * correlation, 1 + correlation], rtol=0.08)


def test_a_row_drawn_twice_counts_in_full_and_its_unit_in_part():
    units = np.array([0, 1, 0, 2])
    bags = np.array([[0, 1, 2, 2], [3, 3, 1, 0]])
    assert bag_repeats(bags, None).tolist() == [[1, 1, 2, 2], [2, 2, 1, 1]]
    assert bag_repeats(bags, units).tolist() == [[3, 1, 3, 3], [2, 2, 1, 1]]
    assert bag_repeats(bags, units, 0.5).tolist() == [[2, 1, 2.5, 2.5], [2, 2, 1, 1]]


@given(st.integers(1, 20), st.integers(0, 99))
def test_folds_hold_each_row_once_and_keep_units_whole(size, seed):
    units = np.random.default_rng(seed).permutation(200) // size
    folds = unit_folds(units, np.arange(200) % 3, 5)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(200))
    assert not any(set(units[kept]) & set(units[held]) for kept, held in folds)


def test_a_rows_hash_is_the_same_in_any_form_and_to_nine_digits():
    rows = np.array([[0.0, 1.0], [np.nan, 2.0], [-0.0, 1 + 1e-13], [1.0, 0.0], [-np.nan, 2.0], [0.0, 1 + 1e-8]])
    hashes = [row_hashes(form(rows)).tolist() for form in (np.array, sparse.csr_matrix, pd.DataFrame)]
    assert hashes[0] == hashes[1] == hashes[2]
    assert pd.factorize(np.array(hashes[0], np.uint64))[0].tolist() == [0, 1, 0, 2, 1, 3]
