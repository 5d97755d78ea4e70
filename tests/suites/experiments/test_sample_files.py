"""LeQua's ordinal task as it ships: a folder of labelled samples, and test samples without their shares."""

import numpy as np
import pandas as pd
import pytest

import priorbench

SUITE = """
kind = "quantification"
method = [{ name = "pcc" }]
dataset = [{ path = "training_samples", target = "label", samples = "test_samples" }]
"""


def test_a_submission_is_made_without_prevalences(tmp_path):
    rng = np.random.default_rng(0)
    true = []
    for folder in ("training_samples", "test_samples"):
        (tmp_path / folder).mkdir()
        for number in range(11):
            y = rng.choice(3, 30, p=rng.dirichlet(np.ones(3)))
            rows = pd.DataFrame(rng.normal(size=(30, 3)) + 9 * np.eye(3)[y])
            if folder == "training_samples":
                rows.insert(0, "label", y)
            else:
                true.append(np.bincount(y, minlength=3) / 30)
            rows.to_csv(tmp_path / folder / f"{number}.txt", index=False)
    (tmp_path / "t3.toml").write_text(SUITE)
    results = priorbench.run(tmp_path / "t3.toml", out=tmp_path / "out", jobs=1)
    submitted = pd.read_csv(results.path / "submissions" / "t3_training_samples_pcc.txt", index_col="id")
    assert submitted.index.tolist() == list(range(11))
    assert submitted.to_numpy() == pytest.approx(np.array(true), abs=0.03)
    assert "mae" not in set(results.frame.metric)
