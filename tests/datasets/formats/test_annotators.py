"""What annotation tools, dataset hubs and statistics packages export."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from priorbench.datasets import from_memory, memory_like, read_file, read_like
from priorbench.errors import InputError
from tests.datasets.samples import notes

RNG = np.random.default_rng(0)
LABELS = ["neg", "pos"] * 15
POSTS = [" ".join(RNG.choice(["good", "bad", "lamp", "very", "slow", "box"], 7)) for _ in LABELS]
VECTORS = RNG.normal(size=(30, 3)).round(3)
EMBEDDED = pd.DataFrame({"label": LABELS, "vector": VECTORS.tolist()})
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def labels_of(dataset):
    return [dataset.classes[code] for code in dataset.y]


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path):
    def save(frame):
        path = tmp_path / f"data.{request.param}"
        WRITERS[request.param](frame, path)
        return path

    return save


def test_a_column_of_vectors_is_features(saved):
    dataset = read_file(saved(EMBEDDED))
    assert (dataset.feature_names, labels_of(dataset)) == (("vector.0", "vector.1", "vector.2"), LABELS)
    assert dataset.X.tolist() == from_memory(EMBEDDED, "label", name="n").X.tolist() == VECTORS.tolist()
    assert memory_like(EMBEDDED[:1], dataset.schema).X.tolist() == VECTORS[:1].tolist()
    assert read_like(saved(EMBEDDED[["vector"]][:1]), dataset.schema).X.tolist() == VECTORS[:1].tolist()
    with pytest.raises(InputError, match="vectors in 'vector' are longer"):
        read_like(saved(EMBEDDED.assign(vector=np.tile(VECTORS, 2).tolist())), dataset.schema)


def test_a_vector_may_be_missing_or_dropped_whole(saved):
    frame = EMBEDDED.assign(vector=[None, *VECTORS[1:].tolist()], x=VECTORS[:, 0])
    assert np.isnan(read_file(saved(frame), target="label").X).sum(axis=1).tolist() == [3] + [0] * 29
    assert read_file(saved(frame), target="label", drop="vector").feature_names == ("x",)


def test_lists_of_unequal_length_are_left_out(saved):
    dataset = read_file(saved(EMBEDDED.assign(tokens=[[7] * (2 + row % 3) for row in range(30)])), target="label")
    assert dataset.X.tolist() == VECTORS.tolist()
    assert "dropped 'tokens': lists" in notes(dataset)


def test_a_list_of_one_label_is_that_label(saved):
    frame = pd.DataFrame({"text": POSTS, "label": [[], *([label] for label in LABELS[1:])]})
    assert labels_of(read_file(saved(frame), target="label")) == LABELS[1:]


def test_numpys_spelling_of_a_vector_is_read_and_intervals_are_categories(read):
    frame = pd.DataFrame({"age": ["[0, 10]", "[10, 20]", "[20, 30]"] * 10, "v": list(VECTORS), "label": LABELS})
    dataset = read(frame.to_csv(index=False))
    assert dataset.feature_names == ("age", "v.0", "v.1", "v.2")
    assert dataset.X.iloc[:, 1:].to_numpy().tolist() == VECTORS.tolist()


def test_nested_records_are_columns_with_dotted_names(read):
    records = [{"user": {"age": x, "home": {"lat": y}}, "gold": {"label": "ab"[y > 0]}} for x, y, _ in VECTORS.tolist()]
    dataset = read(lines(records), "data.jsonl", target="gold.label")
    assert (dataset.feature_names, dataset.X.tolist()) == (("user.age", "user.home.lat"), VECTORS[:, :2].tolist())


def test_json_keeps_dates_and_long_ids_as_they_are_written(read):
    ids = [2**60 + 1, 2**60 + 2, None, 2**60 + 2]
    dates = ["01/02/2024", "02/01/2024"] * 2
    records = [{"x": x, "date": dates[x], "user": ids[x], "y": [*"ab", None, "a"][x]} for x in range(4)]
    dataset = read(lines(records).replace("}", ",}"), "data.jsonl", aside=["date", "user"], date_format="%d/%m/%Y")
    assert dataset.aside["date"].astype(str).tolist() == ["2024-02-01", "2024-01-02", "2024-01-02"]
    assert dataset.aside["user"].tolist() == [str(one) for one in ids if one]
    with pytest.raises(InputError, match="line 5 is not JSON"):
        read(lines(records) + "{\n", "data.jsonl")


def test_parquet_keeps_long_ids_and_knows_the_classes_that_it_declares(tmp_path):
    table = pa.table({"x": [0.5, 1, 2, 3], "user": [2**60 + 1, 2**60 + 2, None, 2**60], "label": [0, 1, -1, 1]})
    features = {"label": {"names": ["neg", "pos"], "_type": "ClassLabel"}}
    path = tmp_path / "data.parquet"
    parquet.write_table(table, path)
    assert read_file(path, drop="user").classes == ("-1", "0", "1")
    parquet.write_table(
        table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})}), path
    )
    dataset = read_file(path, aside="user")
    assert (labels_of(dataset), len(set(dataset.aside["user"]))) == (["0", "1", "1"], 3)
    assert "0 = neg, 1 = pos, so -1 is no label" in notes(dataset)


def test_label_studios_exports_give_documents_and_labels_alone(read):
    flat = pd.DataFrame({"annotation_id": range(30), "annotator": [1, 2, 3] * 10, "mood": LABELS, "text": POSTS})
    flat = flat.assign(lead_time=VECTORS[:, 0]).to_csv(index=False)
    results = [[{"from_name": "mood", "type": "choices", "value": {"choices": [label]}}] for label in LABELS]
    tasks = [
        {"data": {"text": post}, "annotations": [{"result": one}]} for post, one in zip(POSTS, results, strict=True)
    ]
    tasks.append({"data": {"text": "not labelled yet"}, "annotations": []})
    for dataset in (read(flat), read(json.dumps(tasks), "tasks.json", target="mood")):
        assert (dataset.feature_names, dataset.X.text.tolist(), labels_of(dataset)) == (("text",), POSTS, LABELS)
    assert read(flat, aside="annotator").aside["annotator"].tolist() == [1, 2, 3] * 10
    assert "lead_time" in read(flat, target="mood", keep="lead_time").feature_names


def test_fasttexts_lines_are_documents(read):
    text = "".join(f"__label__{label} {post}\n" for label, post in zip(LABELS, POSTS, strict=True))
    dataset = read(text, "train.txt")
    assert (dataset.X.text.tolist(), labels_of(dataset)) == (POSTS, LABELS)
    with pytest.raises(InputError, match="'label' has several values"):
        read(text + "__label__neg __label__pos so so\n", "train.txt")


def test_one_column_of_text_is_not_split_at_its_spaces(read, tmp_path):
    schema = read(pd.DataFrame({"x": VECTORS[:, 0], "text": POSTS, "y": LABELS}).to_csv(), text_column="text").schema
    (tmp_path / "new.csv").write_text("\n".join(["text", *POSTS]))
    with pytest.raises(InputError, match=r"lacks the column 'x' of.*columns are: 'text'\."):
        read_like(tmp_path / "new.csv", schema)
    with pytest.raises(InputError, match="only one column was found, 'text'"):
        read_file(tmp_path / "new.csv")


@pytest.fixture(params=["dta", "sav"])
def survey(request, tmp_path):
    def save(answers, labels, measure="nominal", **keys):
        path = tmp_path / f"survey.{request.param}"
        frame = pd.DataFrame({"x": VECTORS[:, 0], "q": np.resize(answers, 30), "y": np.arange(30) // 15})
        if request.param == "dta":
            frame.to_stata(path, write_index=False, value_labels={"q": labels})
        else:
            about = {"variable_value_labels": {"q": labels}, "variable_measure": {"q": measure}}
            pytest.importorskip("pyreadstat").write_sav(frame, str(path), **about)
        return read_file(path, **keys)

    return save


@pytest.mark.parametrize("measure", ["nominal", "ordinal"])
def test_only_spss_declares_an_order(survey, measure):
    dataset = survey([1, 2, 3], {1: "low", 2: "mid", 3: "high"}, measure, target="q")
    is_ordered = measure == "ordinal" and dataset.source.endswith("sav")
    assert dataset.is_ordered == is_ordered
    assert dataset.classes == (("low", "mid", "high") if is_ordered else ("high", "low", "mid"))


def test_a_scale_that_is_labelled_at_its_ends_is_numbers(survey):
    ends = {0: "far left", 10: "far right"}
    assert survey(range(11), ends).X[:11, 1].tolist() == list(range(11))
    assert survey(range(1, 6), {1: "never", 5: "always"}, target="q").classes == tuple("12345")
    with_refusals = survey([*range(11), 99], ends | {99: "refused"}, missing="refused")
    np.testing.assert_array_equal(with_refusals.X[:12, 1], [*range(11), np.nan])


def test_a_labelled_number_outside_a_scale_is_asked_about(survey):
    ages = [18, 25, 40, 61, 77, 89]
    with pytest.raises(InputError, match=r"""= '89 or older'.*missing=\["89 or older"\].*numeric=\["q"\]"""):
        survey(ages, {89: "89 or older"})
    assert survey(ages, {89: "89 or older"}, numeric="q").X[:6, 1].tolist() == ages


def test_codes_that_share_a_label_are_one_category(survey):
    dataset = survey([1, 2, 3], {1: "yes", 2: "other", 3: "other"})
    assert dataset.X.q[:3].tolist() == ["yes", "other", "other"]
    assert "share a label" in notes(dataset)
