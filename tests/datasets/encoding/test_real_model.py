"""all-MiniLM-L6-v2 itself, which is downloaded once."""

import json
import pickle
from importlib.util import find_spec

import pandas as pd
import pytest

from priorbench import ShareEstimator
from priorbench.datasets.encoding.encoder import Encoder
from priorbench.datasets.encoding.pretrained import EXAMPLE
from priorbench.errors import InputError

pytestmark = pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs the extra 'encoder'")

ANIMALS = ["dog", "cat", "horse", "cow", "sheep", "goat", "lion", "tiger", "wolf", "rabbit", "bear", "deer"]
FOODS = ["soup", "bread", "pasta", "pizza", "salad", "cake", "rice", "cheese", "pie", "sandwich", "stew", "cookie"]


def sentences(words):
    return [f"{start} the {word}" for word in words for start in ("I looked at", "we talked about", "here is")]


def test_it_counts_words_that_were_never_labelled_also_offline_and_from_a_pickle(monkeypatch):
    try:
        name = Encoder(EXAMPLE, offline=False).name
    except InputError as error:
        pytest.skip(f"needs the Hugging Face Hub: {error}")
    assert len(name.removeprefix(f"{EXAMPLE}@")) == 40
    labelled = pd.DataFrame({"text": sentences(ANIMALS[:8] + FOODS[:8]), "label": ["animal"] * 24 + ["food"] * 24})
    with monkeypatch.context() as online:
        online.setenv("PRIORBENCH_OFFLINE", "0")
        model = ShareEstimator(labelled, target="label", encoder=EXAMPLE, classifier="logreg", method="cc")
    new = pd.DataFrame({"text": sentences(ANIMALS[8:] + FOODS[8:9])})
    assert pickle.loads(pickle.dumps(model)).apply(new).frame().estimate.tolist() == pytest.approx([0.8, 0.2])
    assert Encoder(EXAMPLE).name == name


def test_offline_a_missing_model_is_a_clear_error():
    with pytest.raises(InputError, match="has not been downloaded"):
        Encoder("nobody/no-such-model")


def test_a_models_own_code_is_never_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\nclass Own: ...")
    (tmp_path / "modules.json").write_text(json.dumps([{"idx": 0, "name": "0", "path": "", "type": "own.Own"}]))
    with pytest.raises(InputError, match="comes with code of its own"):
        Encoder(tmp_path)(["a text"])
    assert not (tmp_path / "ran").exists()
