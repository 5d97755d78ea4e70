"""What a careful user of QuaPy would write: `python quapy_script.py DATA.csv N_SPLITS N_BAGS JOBS` prints a table.

It uses nothing of priorbench. Splits run in parallel, and each fits, cross-validates and applies one classifier for all
quantifiers. The bags are row numbers, so no row is classified twice.
"""

import sys
import warnings

import numpy as np
import pandas as pd
import quapy
from joblib import Parallel, delayed
from quapy.data import LabelledCollection
from quapy.method import aggregative
from quapy.protocol import UPP
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

METHODS = {"cc": "CC", "pcc": "PCC", "acc": "ACC", "pacc": "PACC", "emq": "EMQ", "kdey-ml": "KDEyML", "leip": "LEIP"}


def errors_of_split(X: np.ndarray, y: np.ndarray, seed: int, n_bags: int) -> dict[str, float]:
    warnings.simplefilter("ignore")
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=seed)
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    validation = cross_val_predict(classifier, X_train, y_train, method="predict_proba")
    pool = classifier.fit(X_train, y_train).predict_proba(X_test)
    protocol = UPP(LabelledCollection(np.arange(len(y_test)), y_test), sample_size=500, repeats=n_bags)
    bags = [(rows, np.bincount(y_test[rows], minlength=pool.shape[1]) / len(rows)) for rows, _ in protocol()]
    errors = {}
    for name, class_name in METHODS.items():
        quantifier = getattr(aggregative, class_name)(classifier, fit_classifier=False)
        is_crisp = isinstance(quantifier, aggregative.AggregativeCrispQuantifier)
        quantifier.aggregation_fit(validation.argmax(axis=1) if is_crisp else validation, y_train)
        quantifier.train_prevalence = np.bincount(y_train) / len(y_train)
        outputs = pool.argmax(axis=1) if is_crisp else pool
        errors[name] = np.mean([quapy.error.ae(true, quantifier.aggregate(outputs[rows])) for rows, true in bags])
    return errors


def table(path: str, n_splits: int, n_bags: int, jobs: int) -> pd.Series:
    data = pd.read_csv(path).to_numpy()
    X = data[:, :-1]
    y = data[:, -1].astype(int)
    return pd.DataFrame(Parallel(jobs)(delayed(errors_of_split)(X, y, seed, n_bags) for seed in range(n_splits))).mean()


if __name__ == "__main__":
    print(table(sys.argv[1], *map(int, sys.argv[2:])).to_json())
