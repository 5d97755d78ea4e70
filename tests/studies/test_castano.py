"""The suites `binary`, `ordinal-synthetic` and `ordinal`, and ordered classes in a suite."""

import numpy as np
import pandas as pd
import pytest

from priorbench.errors import InputError
from tests.harness import run_suite, values, write_suite
from tests.reports.runs import findings, table

WORDS = ["low", "medium", "high", "top"]


def test_the_synthetic_table_is_reproduced(tmp_path):
    results = run_suite("ordinal-synthetic", datasets="ordinal-synthetic-50", methods="pacc", out=tmp_path)
    assert 4 * values(results, "nmd").mean() == pytest.approx(0.07794, abs=1e-5)
    assert "Of 1 published cells of the table, 1 are reproduced" in findings(results)


def test_a_run_of_fewer_draws_says_that_it_is_not_the_published_one(tmp_path):
    results = run_suite(
        "ordinal-synthetic", datasets="ordinal-synthetic-100", methods="hdy,acc-emd", splits=1, out=tmp_path
    )
    assert len(values(results, "nmd")) == 2
    assert values(results, "nmd").max() < 0.03
    assert "this run's are not" in findings(results)
    with pytest.raises(InputError, match="for its own data"):
        run_suite("ordinal-synthetic", datasets="digits", out=tmp_path / "other")


def test_the_binary_table_is_reproduced(tmp_path, data_dir):
    results = run_suite("binary", datasets="binary-acute.a", methods="edx,hdx", data_dir=data_dir, out=tmp_path)
    assert values(results, "mae", method="edx").mean() == pytest.approx(0.0489, abs=0.00015)
    assert values(results, "mae", method="hdx").mean() == pytest.approx(0.0567, abs=0.0006)
    assert table(results, "published")["binary-acute.a"]["edx publ."] == "0.0489"


def test_the_binary_suite_takes_other_data_without_a_published_cell(tmp_path):
    results = run_suite("binary", datasets="breast-cancer", methods="edx,hdx", splits=2, out=tmp_path)
    assert len(values(results, "mae")) == 4
    assert values(results, "mae").max() < 0.06
    assert "published cells" not in findings(results)


@pytest.fixture
def grades(tmp_path):
    y = np.arange(400) % 4
    x = np.random.default_rng(0).normal(y)
    pd.DataFrame({"x": x, "grade": np.array(WORDS)[y]}).to_csv(tmp_path / "words.csv", index=False)
    pd.DataFrame({"x": x, "grade": y + 1}).to_csv(tmp_path / "numbers.csv", index=False)
    return tmp_path


def test_ordered_words_score_as_numbers_do(grades):
    options = {"methods": "auto,o-pacc,o-emq,pdf+cumulative", "splits": 1, "target": "grade"}
    words = run_suite("ordinal", data=grades / "words.csv", read={"order": WORDS}, out=grades / "a", **options)
    numbers = run_suite("ordinal", data=grades / "numbers.csv", out=grades / "b", **options)
    for metric in ("nmd", "macro_nmd"):
        assert len(values(words, metric)) == 8
        assert values(words, metric) == pytest.approx(values(numbers, metric))
    assert list(table(words, "by-shape")["o-pacc"]) == ["jagged, other (1)", "smooth, other (1)"]


@pytest.mark.parametrize(
    "asked",
    [
        'method = [{ name = "o-pacc" }]',
        'method = [{ name = "pcc", classifier = "cumulative" }]',
        'method = [{ import = "priorbench:Matching", params = { smoothness = 0.1 } }]',
        'method = [{ name = "pcc" }]\ntune_by = "nmd"',
        'method = [{ name = "pcc" }]\ntable = [{ metric = "macro_nmd" }]',
        'method = [{ name = "pcc" }]\nprotocol = [{ name = "smooth-upp" }]',
    ],
)
def test_words_without_an_order_are_refused_by_the_keys_name(grades, asked):
    suite = write_suite(grades, f'kind = "quantification"\ndataset = [{{ path = "words.csv" }}]\n{asked}')
    with pytest.raises(InputError, match="key `order`"):
        run_suite(suite, out=grades / "run")
