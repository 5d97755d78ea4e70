"""Any input gives a dataset or an InputError of our own wording: none is a caught crash."""

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from priorbench.datasets import read_file, read_like
from priorbench.errors import InputError

SEEDS = {
    "csv": 'Title\nid,x,town,when,y\n1,1.5,"a, b",2024-01-05,p\n2,-2,c,2024-02-05,n\n3,,c,2024-02-06,p\nTotal,1,,,\n',
    "tsv": "gene\ts0\ts1\ts2\ts3\nclass\tA\tB\tA\tB\ng0\t1\t2,5\t3\t4\ng1\t5\t6\t7\t8\n",
    "data": "0.2 0.8 1\n0.6 0.4 0\n0.5 0.5 1\n",
    "arff": "@relation r\n@attribute x real [0,1]\n@attribute 'a b' string\n@attribute y {p,n}\n@outputs y\n@data\n"
    "1,'c',p % remark\n?,d,n\n",
    "dat": "@relation r\n@attribute x real\n@attribute c {a,b}\n@attribute y {p,n}\n@data\n{0 1,2 n}\n{1 b}\n",
    "svm": "1 1:0.5 3:2\n-1 qid:1 2:1 # remark\n1\n",
}
PIECES = [*"\"',;\t\n %{}:?#@\\-.0e\0²٣", "1e999", "9" * 30, "nan", "inf", "@inputs x\n", "1/2/2024", "sep=;\n", ""]
KEYS = {"header": False, "transpose": True, "quoting": False, "skip_rows": 1, "posteriors": True, "aside": "when"}
KEYS |= {"target": "y", "decimal": ",", "categorical": "x", "text_column": "town", "format": "csv", "numeric": "x"}


def outcome(read, *arguments, **keys):
    try:
        return read(*arguments, **keys)
    except InputError as error:
        if error.__cause__ is not None:
            raise error.__cause__ from None
        return None


def check(path, text, original, keys):
    path.write_text(text, encoding="utf-8")
    if dataset := outcome(read_file, path, **keys):
        assert dataset.X.shape[0] == len(dataset.y) > 1
        assert dataset.describe()
        path.write_text(original, encoding="utf-8")
        outcome(read_like, path, dataset.schema)
    path.write_text(original, encoding="utf-8")
    if dataset := outcome(read_file, path, **keys):
        path.write_text(text, encoding="utf-8")
        outcome(read_like, path, dataset.schema)


@pytest.mark.parametrize("suffix", SEEDS)
@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), st.sampled_from(PIECES)), max_size=4),
    keys=st.sets(st.sampled_from(list(KEYS)), max_size=2),
)
@example(edits=[(0, 999, "")], keys=set())
def test_a_damaged_file_is_read_or_refused(tmp_path, suffix, edits, keys):
    text = SEEDS[suffix]
    for place, length, piece in edits:
        start = int(place * len(text))
        text = text[:start] + piece + text[start + length :]
    check(tmp_path / f"data.{suffix}", text, SEEDS[suffix], {key: KEYS[key] for key in keys})
