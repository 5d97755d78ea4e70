"""Columns that give the label away, or that only tell rows apart."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris

from priorbench.datasets import from_memory, memory_like, read_file
from priorbench.errors import InputError
from tests.datasets.samples import notes

RNG = np.random.default_rng(0)
PATIENT = RNG.integers(0, 60, 300)
Y = RNG.integers(0, 2, 60)[PATIENT]
NOISE = RNG.normal(size=300)
POSTS = [" ".join(RNG.choice(["good", "bad", "lamp", "very", "slow", "box"], 8)) for _ in Y]


def load(column, y=Y, **keys):
    return from_memory(pd.DataFrame({"x": NOISE, "c": column, "y": y}), "y", name="data", **keys)


@pytest.mark.parametrize(
    "column",
    [Y, 0.5 - Y, Y == 1, np.where(Y, "ill", "well"), np.where(Y, "x", ""), np.where(NOISE > 1, np.nan, Y)],
)
def test_a_copy_of_the_target_is_left_out(column):
    dataset = load(column)
    assert dataset.feature_names == ("x",)
    assert 'it repeats the target; keep=["c"]' in notes(dataset)
    assert load(column, keep="c").feature_names == ("x", "c")


def test_the_target_in_one_hot_columns_is_left_out():
    y = PATIENT % 3
    frame = pd.get_dummies(y, prefix="is").assign(x=NOISE)
    assert from_memory(frame, y, name="data").feature_names == ("x",)
    assert load(y == 0, y).feature_names == ("x", "c")  # as feathers tell birds


@pytest.mark.parametrize("leak", [Y, Y + 1, np.eye(Y.max() + 1)[Y], Y.argsort(kind="stable").argsort()])
def test_a_sparse_matrix_loses_the_same_leaks_as_a_dense_one(leak):
    X = np.column_stack([NOISE, leak, NOISE > 1, 0 * Y])
    dataset = from_memory(sparse.csr_array(X), Y, name="data")
    assert dataset.X.shape == (300, 3)
    for rows in (dataset.X, memory_like(X, dataset.schema).X):
        assert rows.toarray().tolist() == from_memory(X, Y, name="data").X.tolist()


def test_a_copy_in_a_matrix_is_left_out_of_new_rows_too():
    X = np.column_stack([Y, NOISE])
    dataset = from_memory(X, Y, name="data")
    assert dataset.X.tolist() == memory_like(X, dataset.schema).X.tolist() == X[:, 1:].tolist()
    assert from_memory(X, Y, name="data", keep=["0"]).X.shape == (300, 2)


@pytest.mark.parametrize(
    "column",
    [
        [f"{label}.{'abc'[patient % 3]}" for label, patient in zip(Y, PATIENT, strict=True)],
        10 * Y + PATIENT % 3,
        [f"P{patient}" for patient in PATIENT],
        PATIENT,
        np.unique(100 * Y + PATIENT, return_inverse=True)[1],
        RNG.normal(25, 3, 60).round(3)[PATIENT],
        np.where(Y, NOISE, np.nan),
    ],
    ids=["finer label", "finer code", "names", "ids", "ids by class", "a patient's trait", "measured in one class"],
)
def test_a_column_that_determines_the_target_stops_until_a_key_settles_it(column):
    with pytest.raises(InputError, match=r"""'c' determines.*drop=\["c"\].*group="c".*keep=\["c"\]"""):
        load(column)
    assert load(column, drop="c").feature_names == ("x",)
    assert load(column, keep="c").feature_names == ("x", "c")


def test_a_patients_traits_pass_once_the_patient_is_the_group():
    frame = pd.DataFrame({"patient": PATIENT, "height": RNG.normal(170, 9, 60)[PATIENT], "x": NOISE})
    assert from_memory(frame, Y, name="data", aside=["patient"]).feature_names == ("height", "x")


@pytest.mark.parametrize(
    "column",
    [
        (NOISE + 9 * Y).round(1),
        (20 * NOISE + 300 * Y).round(),
        np.where(NOISE > 1.8, 1 - Y, Y),
        RNG.lognormal(20, 1, 300).round(),
    ],
    ids=["separates", "separates in whole numbers", "nearly always right", "large amounts"],
)
def test_an_informative_column_passes(column):
    assert load(column).feature_names == ("x", "c")


def test_copies_of_rows_make_no_column_a_leak():
    frame = pd.DataFrame(RNG.normal(size=(60, 2))[PATIENT])
    assert from_memory(frame, Y, name="data").X.shape == (300, 2)


@pytest.mark.parametrize("name", ["binary-iris.1", "binary-acute.a", "binary-acute.b", "uci-dry-bean", "segment"])
def test_real_data_passes(data_dir, name):
    assert "repeats" not in notes(read_file(data_dir / f"{name}.csv.gz"))


@pytest.mark.parametrize(
    "column",
    [
        630045177719791648 + 10**12 * PATIENT,
        [f"24-02-2015 11.{patient:02}" for patient in PATIENT],
        [f"Tue Feb 24 11:{patient:02}:52 +0000 2015" for patient in PATIENT],
        [f"20150224_11{patient:02}" for patient in PATIENT],
        20150201 + PATIENT % 28,
        [f"11:{patient:02}" for patient in PATIENT],
    ],
)
def test_long_ids_and_timestamps_are_left_out(column):
    dataset = load(column)
    assert dataset.feature_names == ("x",)
    assert "dropped 'c'" in notes(dataset)


@pytest.mark.parametrize("around", [3e6, 3e8])
@pytest.mark.parametrize("arrange", [np.array, np.sort])
def test_prices_are_no_identifier(around, arrange):
    prices = arrange(np.random.default_rng(1).normal(around, around / 10, 300).round())
    assert load(prices).X[:, 1].tolist() == prices.tolist()


def test_numbers_that_may_be_unix_times_are_asked_about_unless_their_name_tells():
    times = np.random.default_rng(1).integers(1_600_000_000, 1_700_000_000, 300)
    with pytest.raises(InputError, match=r"""'c' may count time.*drop=\["c"\].*numeric=\["c"\]"""):
        load(times)
    assert load(times, numeric="c").feature_names == ("x", "c")
    assert from_memory(pd.DataFrame({"x": NOISE, "updated_at": times}), Y, name="data").feature_names == ("x",)


@pytest.mark.parametrize("step", [1, -1])
def test_a_number_that_rises_down_a_file_sorted_by_class_is_refused(step):
    serial = (10_000 + np.random.default_rng(1).integers(1, 500, 300).cumsum())[::step]
    y = np.sort(Y)
    y[[20, 250]] = y[[250, 20]]
    with pytest.raises(InputError, match=r"""'c' only rises or falls.*drop=\["c"\].*keep=\["c"\]"""):
        load(serial, y)
    with pytest.raises(InputError, match=r"""column 1 of X.*keep=\["1"\]"""):
        from_memory(np.column_stack([NOISE, serial]), y, name="data")
    assert load(serial, y, keep="c").feature_names == load(serial).feature_names == ("x", "c")


@pytest.mark.parametrize("species", [(0, 1), (0, 2), (1, 2), (0, 1, 2)])
def test_iris_passes_in_whole_millimetres(species):
    X, y = load_iris(return_X_y=True, as_frame=True)
    rows = y.isin(species)
    assert from_memory((10 * X[rows]).round(), y[rows], name="iris").X.shape[1] == 4


@pytest.mark.parametrize("column", [np.arange(300) // 7, 2015 + PATIENT % 4])
def test_beside_documents_what_may_count_time_is_asked_about(column):
    frame = pd.DataFrame({"n": column, "post": POSTS})
    with pytest.raises(InputError, match="'n' may count time"):
        from_memory(frame, Y, name="data")
    assert from_memory(frame, Y, name="data", text_column="post", numeric="n").feature_names == ("n", "post")


@pytest.mark.parametrize(("name", "column"), [("year", 2015 + PATIENT % 4), ("reviewMonth", PATIENT % 12)])
def test_beside_documents_a_count_of_time_is_left_out(name, column):
    frame = pd.DataFrame({name: column, "stars": PATIENT % 5, "post": POSTS})
    dataset = from_memory(frame, Y, name="data", text_column="post")
    assert dataset.feature_names == ("stars", "post")
    assert f'numeric=["{name}"] keeps it' in notes(dataset)
    assert name in from_memory(frame, Y, name="data", text_column="post", numeric=name).feature_names
    assert name in from_memory(frame[[name, "stars"]], Y, name="data").feature_names


def test_beside_documents_a_number_that_has_moved_on_is_refused():
    frame = pd.DataFrame({"n": RNG.integers(1, 90, 300), "post": POSTS})
    later = frame.assign(n=frame.n + 90)
    with pytest.raises(InputError, match=r"""'n' lies above.*drop=\["n"\].*keep=\["n"\]"""):
        memory_like(later, from_memory(frame, Y, name="data", text_column="post").schema)
    for key, width in (("drop", 1), ("keep", 2)):
        schema = from_memory(frame, Y, name="data", text_column="post", **{key: "n"}).schema
        assert memory_like(later, schema).X.shape == (300, width)


def test_a_matrix_loses_its_row_counter_where_that_tells_the_classes():
    X = np.column_stack([np.arange(300), NOISE])
    assert from_memory(X, np.sort(Y), name="data").X.tolist() == X[:, 1:].tolist()
    assert from_memory(X, np.arange(300) % 2, name="data").X.shape == (300, 2)


def test_twenty_rows_that_are_copied_five_times_are_no_leak():
    rng = np.random.default_rng(0)
    posts = [f"this is post number {at} today" for at in range(20)]
    for columns in ({"a": rng.normal(size=20), "b": rng.normal(size=20)}, {"text": posts}):
        rows = pd.DataFrame(columns).assign(label=["yes", "no"] * 10)
        dataset = from_memory(pd.concat([rows] * 5), "label", name="copied")
        assert (dataset.X.shape, dataset.text_column) == ((100, len(columns)), "text" if "text" in columns else None)
