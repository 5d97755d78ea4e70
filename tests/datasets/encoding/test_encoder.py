"""Encoding texts: once each, with a cache, and by one revision of a model."""

import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from priorbench.datasets import from_memory, make_preprocessor
from priorbench.datasets.encoding.encoder import Embeddings, Encoder, with_encoder
from priorbench.errors import InputError
from tests.datasets.encoding.reviews import Meanings, meaning, reviews


def test_each_distinct_text_is_encoded_once_and_rows_keep_their_order(capsys):
    texts = [f"text {'long ' * (at % 7)}{at % 300}" for at in range(2500)] + ["", "\ud800"]
    model = SimpleNamespace(seen=[], encode=lambda part: model.seen.extend(part) or [[len(one), 1] for one in part])
    encoder = Encoder(model)
    assert encoder(texts)[:, 0].tolist() == list(map(len, texts))
    assert encoder(["new", texts[5]])[:, 0].tolist() == [3, len(texts[5])]
    assert sorted(model.seen) == sorted({*texts, "new"})
    assert "2102/2102" in capsys.readouterr().err
    Encoder(model, quiet=True)(texts)
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("encode", "message"),
    [
        (lambda texts: np.ones(len(texts)), r"the shape \(2,\) for 2 texts"),
        (lambda texts: np.ones((1, 3)), r"the shape \(1, 3\)"),
        (lambda texts: texts, "no matrix of numbers"),
        (lambda texts: np.full((len(texts), 2), np.nan), "NaN"),
        (lambda texts: np.eye(len(texts)), "2 numbers for some texts and 1 for others"),
    ],
)
def test_a_wrong_answer_is_named(encode, message):
    encoder = Encoder(SimpleNamespace(encode=encode))
    with pytest.raises(InputError, match=message):
        encoder(["a", "b"])
        encoder(["c"])


@pytest.mark.parametrize("model", ["", 3, Meanings, len])
def test_what_is_no_encoder_is_refused(model):
    with pytest.raises(InputError, match=r"an object with encode\(texts\)"):
        Encoder(model)


def test_embeddings_refuse_a_text_that_they_lack():
    with pytest.raises(ValueError, match="gained a text"):
        Embeddings(Encoder(Meanings()), ["a"])(["b"])


def test_all_columns_of_text_are_used_beside_the_others():
    frame = reviews(40).assign(title=reviews(40, seed=1).review)
    plain = from_memory(frame, "label", name="reviews", free_text=True)
    dataset = with_encoder(plain, Encoder(Meanings()))
    preprocessor = make_preprocessor(dataset, scale=False)
    X = preprocessor.fit_transform(dataset.X)
    assert X[:, 0].tolist() == frame.length.tolist()
    assert X[:, 3:] == pytest.approx(np.hstack([list(map(meaning, frame[name])) for name in ("review", "title")]))
    assert len(set(preprocessor.get_feature_names_out())) == X.shape[1] == 11
    assert dataset.fingerprint != plain.fingerprint
    assert make_preprocessor(plain).fit_transform(plain.X).shape[1] == 3 + 2 * (40 + 5)


def test_the_cache_spares_the_model_until_its_revision_changes(hub):
    first = Encoder("maker/model")(["a", "b"])
    assert hub.loads == [{"revision": hub.head, "local_files_only": False, "trust_remote_code": False}]
    assert np.array_equal(Encoder("maker/model")(["b", "a"]), first[::-1])
    assert len(hub.loads) == 1
    hub.head = "b" * 40
    Encoder(f"maker/model@{'a' * 40}")(["a"])
    assert hub.seen == ["a", "b"]
    Encoder("maker/model")(["a"])
    assert hub.seen == ["a", "b", "a"]


def test_a_damaged_cache_is_a_miss(hub, tmp_path):
    first = Encoder("maker/model")(["a"])
    [file] = tmp_path.rglob("*.sqlite")
    file.write_bytes(b"rubbish" * 100)
    assert np.array_equal(Encoder("maker/model")(["a"]), first)


def test_a_pickle_keeps_the_revision_but_no_text_or_weights(hub):
    encoder = Encoder("maker/model")
    encoder(["a secret"])
    stored = pickle.dumps(encoder)
    assert b"secret" not in stored
    hub.head = "b" * 40
    pickle.loads(stored)(["another"])
    assert [options["revision"] for options in hub.loads] == ["a" * 40] * 2


def test_offline_takes_only_a_model_that_was_downloaded(hub, monkeypatch):
    with pytest.raises(InputError, match=r"has not been downloaded.*--offline"):
        Encoder("maker/model", offline=True)
    Encoder("maker/model")
    monkeypatch.setenv("PRIORBENCH_OFFLINE", "1")
    Encoder("maker/model")(["a"])
    assert hub.loads[0]["local_files_only"]


def test_an_unknown_name_is_a_clear_error(hub):
    with pytest.raises(InputError, match=r"'maker/typo' cannot be loaded.*no such repository"):
        Encoder("maker/typo")


def test_a_folder_is_known_by_its_content(hub, tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "weights").write_text("1")
    encoder = Encoder(folder)
    (folder / "weights").write_text("2")
    assert Encoder(folder).name != encoder.name
    with pytest.raises(InputError, match="has changed or gone"):
        encoder(["a"])


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match=r'pip install "\.\[encoder\]"'):
        Encoder("maker/model")
