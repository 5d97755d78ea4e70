"""Documents in any script."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from priorbench.datasets import make_preprocessor
from priorbench.datasets.words import terms

# A word for each class, and then words that tell nothing.
LANGUAGES = {
    "Chinese": ("", "好吃 难吃 今天 米饭 我们 这家 包装"),
    "Japanese": ("", "おいしい まずい 今日 ラーメン とても 店 です"),
    "Thai": ("", "อร่อย แย่ วันนี้ อาหาร ร้าน มาก เรา"),
    "Korean": (" ", "좋아요 싫어요 오늘 음식이 가게는 정말 우리"),
    "Bengali": (" ", "ভালো বাজে আজ খাবার দোকান খুব আমি"),
    "Arabic": (" ", "لذيذ سيئ اليوم الطعام المطعم جدا نحن"),
    "mixed": ("", "good bad 今天 米饭 ร้าน です 包装"),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_documents_are_found_and_classified(read, language):
    space, text = LANGUAGES[language]
    words = text.split()
    rng = np.random.default_rng(0)
    rows = [
        (space.join([*rng.choice(words[2:], 3), words[row % 2], *rng.choice(words[2:], 3)]), row % 2)
        for row in range(160)
    ]
    dataset = read("id,review,label\n" + "".join(f"{at},{review},{label}\n" for at, (review, label) in enumerate(rows)))
    model = make_pipeline(make_preprocessor(dataset), RidgeClassifier()).fit(dataset.X[:120], dataset.y[:120])
    assert dataset.text_column == "review"
    assert model.score(dataset.X[120:], dataset.y[120:]) >= 0.95


def test_vowel_signs_stay_in_their_words():
    assert terms("मुझे खाना ताज़ा लगा।") == ["मुझे", "खाना", "ताज़ा", "लगा"]


@settings(max_examples=50, derandomize=True)
@given(st.text(st.characters(max_codepoint=0x24F)))
def test_latin_text_is_cut_as_scikit_learn_cuts_it(text):
    assert terms(text) == TfidfVectorizer().build_tokenizer()(text)
