"""Made-up customers, of whom those labelled "yes" call more."""

import numpy as np
import pandas as pd

QUICK = {"target": "label", "classifier": "logreg", "method": "pacc"}


def customers(n_rows, share, seed, gap=2.0):
    rng = np.random.default_rng(seed)
    is_yes = rng.permutation(n_rows) < round(share * n_rows)
    plan = np.where(rng.random(n_rows) < np.where(is_yes, 0.7, 0.2), "basic", "plus")
    columns = {"calls": rng.normal(gap * is_yes), "spend": rng.normal(size=n_rows), "plan": plan}
    return pd.DataFrame(columns).round(4).assign(label=np.where(is_yes, "yes", "no"))


def of_yes(frame):
    return frame[frame["class"] == "yes"].set_index("bag")


def drifted(n_rows, share, seed):
    """Everyone spends more than the labelled customers did."""
    rows = customers(n_rows, share, seed)
    return rows.assign(spend=(rows.spend + 2).round(4))
