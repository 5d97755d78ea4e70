"""The steps that prepare catalogue datasets: joining classes, reshaping tables, and published preprocessing."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn import datasets as sklearn_datasets
from sklearn.preprocessing import StandardScaler

from priorbench.datasets.dataset import Dataset, column_roles, drop_rare_classes
from priorbench.datasets.preprocessing import dense_tfidf
from priorbench.errors import InputError

# 18 words tie for the last 15 places, and scikit-learn's choice among them depends on the processor.
# With AVX-512 it leaves these three out, which reproduces the published figures.
_TIED_WORDS_LEFT_OUT = ("molecular", "taste", "worth")
_HALF_HOURS_IN_A_WEEK = 336


def bundled(loader: str) -> Dataset:
    bunch = getattr(sklearn_datasets, loader)()
    return Dataset(
        loader,
        np.ascontiguousarray(bunch.data, dtype=np.float64),
        bunch.target.astype(np.int64),
        tuple(map(str, bunch.target_names)),
        tuple(map(str, bunch.feature_names)),
        source="scikit-learn",
    )


def digits_parity() -> Dataset:
    digits = bundled("load_digits")
    return replace(digits, y=digits.y % 2, classes=("even", "odd"), sha256="")


def synthetic_300() -> Dataset:
    X, y = sklearn_datasets.make_classification(
        500, 300, n_informative=20, n_redundant=10, n_clusters_per_class=1, flip_y=0.05, random_state=42
    )
    return Dataset("synthetic-300", np.ascontiguousarray(X), y.astype(np.int64), ("0", "1"), source="generated")


def normal_against_the_rest(dataset: Dataset) -> Dataset:
    if "1" not in dataset.classes:
        raise InputError("this copy has no class 1 (normal), so it is not the arrhythmia data.")
    y = (dataset.y == dataset.classes.index("1")).astype(np.int64)
    note = "class 1 is 'normal'; all other classes are joined as 'arrhythmia'"
    return replace(dataset, y=y, classes=("arrhythmia", "normal"), notes=(*dataset.notes, note))


def tumour_as_class_one(dataset: Dataset) -> Dataset:
    """Name the larger class "tumour", because copies of the colon data spell their labels differently."""
    if len(dataset.classes) != 2:
        raise InputError(f"this copy has {len(dataset.classes)} classes, so it is not the colon data.")
    y = (dataset.y == np.bincount(dataset.y).argmax()).astype(np.int64)
    return replace(dataset, y=y, classes=("normal", "tumour"))


def thousand_words(dataset: Dataset) -> Dataset:
    return replace(dataset, dense_vocabulary=1000)


def vocabulary_from_all_rows(dataset: Dataset) -> Dataset:
    assert dataset.dense_vocabulary is not None
    words = dense_tfidf(dataset.dense_vocabulary, without=_TIED_WORDS_LEFT_OUT)
    return replace(
        dataset,
        X=words.fit_transform(dataset.X[dataset.text_column]),
        feature_names=tuple(words.get_feature_names_out()),
        text_column=None,
        dense_vocabulary=None,
        notes=(*dataset.notes, "as published, the TF-IDF vocabulary was fitted on all rows, before the split"),
    )


def medians_from_all_rows(dataset: Dataset) -> Dataset:
    return replace(
        dataset,
        X=np.where(np.isnan(dataset.X), np.nanmedian(dataset.X, axis=0), dataset.X),
        notes=(*dataset.notes, "as published, missing values were filled with medians of all rows, before the split"),
    )


def upper_classes_against_the_rest(dataset: Dataset) -> Dataset:
    """Join the lower and the upper classes into two, for gene data whose classes are too small to split."""
    is_upper = np.arange(len(dataset.classes)) > (len(dataset.classes) - 1) / 2
    classes = tuple("+".join(np.array(dataset.classes)[is_upper == side]) for side in (False, True))
    return replace(dataset, y=is_upper[dataset.y].astype(np.int64), classes=classes)


def as_quapy_prepared(dataset: Dataset, last_columns: int | None = None) -> Dataset:
    """Prepare a UCI dataset as QuaPy 0.1.9 does.

    Categories are one-hot encoded without their first level, classes of fewer than 100 rows are dropped, and the
    features are standardised on all rows. `last_columns` keeps only that many of the last columns.
    """
    frame = pd.DataFrame(dataset.X, columns=dataset.feature_names)
    _, categorical = column_roles(frame)
    for name in categorical:
        frame[name] = frame[name].cat.reorder_categories(sorted(frame[name].cat.categories))
    if last_columns:
        frame = frame.iloc[:, -last_columns:]
    frame = pd.get_dummies(frame, drop_first=True)
    dataset = replace(dataset, X=frame.to_numpy(np.float64), feature_names=tuple(frame.columns), schema=None)
    dataset = drop_rare_classes(dataset, 100)
    note = "as published, the features were standardised on all rows, before the split"
    X = np.ascontiguousarray(StandardScaler().fit_transform(dataset.X))
    return replace(dataset, X=X, notes=(*dataset.notes, note))


def content_hash(dataset: Dataset) -> str:
    """Hash the values and the class codes, ignoring the names of columns, classes and categories."""
    frame = pd.DataFrame(dataset.X)
    values = [column.cat.codes if column.dtype == "category" else column for _, column in frame.items()]
    return hashlib.sha256(np.array([*values, dataset.y], dtype="<f8").tobytes()).hexdigest()[:12]


def with_weeks(table: pd.DataFrame) -> pd.DataFrame:
    weeks = pd.Series(np.arange(len(table)) // _HALF_HOURS_IN_A_WEEK, name="group")
    return pd.concat([weeks, table], axis=1)


def with_months_and_demand(table: pd.DataFrame) -> pd.DataFrame:
    calendar = ["season", "yr", "mnth", "hr", "holiday", "weekday", "workingday"]
    weather = ["weathersit", "temp", "atemp", "hum", "windspeed"]
    months = table["dteday"].str[:7].rename("group")
    demand = np.digitize(table["cnt"].astype(float), [100, 250, 500])
    return pd.concat([months, table[calendar + weather]], axis=1).assign(demand=demand)


def with_digits_as_groups(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table["digit"].rename("group"), table.drop(columns="digit")], axis=1)
