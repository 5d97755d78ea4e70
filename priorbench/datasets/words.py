"""Cut documents into terms, in any script."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np

# Scripts that put no spaces between words: Chinese and Japanese, whose characters are syllables or words, and
# Thai, Lao, Tibetan, Burmese and Khmer, whose characters are letters.
_SYLLABLES = "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
_LETTERS = "\u0e01-\u0eff\u0f00-\u109f\u1780-\u17ff"
_HANGUL = "\uac00-\ud7a3"
_WIDE_PUNCTUATION = "\u3001-\u301f\uff01-\uff0f\uff1a-\uff1f"
# Greek, Cyrillic, Hebrew and Arabic. Like Korean, their languages join many endings and particles to a word.
_INFLECTED = "\u0386-\u03ce\u0400-\u04ff\u05d0-\u05ea\u0621-\u06d3"
# The lengths of each script's character n-grams.
_NGRAMS = (
    (re.compile(f"[{_SYLLABLES}{_HANGUL}{_WIDE_PUNCTUATION}]+"), (1, 2)),
    (re.compile(f"[{_LETTERS}]+"), (2, 3, 4)),
    (re.compile(f"[{_INFLECTED}]{{2,}}"), (2, 3, 4)),
)
_WITHOUT_WORDS = re.compile(f"[{_SYLLABLES}{_HANGUL}{_LETTERS}]+")
_ASCII_WORD = re.compile(r"\w\w+")
_SYLLABLE = re.compile(f"[{_SYLLABLES}]")
_LETTER = re.compile(f"[{_LETTERS}]")


def terms(document: str) -> list[str]:
    """Return a document's words of two characters or more, and character n-grams in the scripts that need them."""
    if document.isascii():
        return _ASCII_WORD.findall(document)
    found = _word().findall(_WITHOUT_WORDS.sub(" ", document))
    for script, lengths in _NGRAMS:
        for run in script.findall(document):
            padded = f"<{run}>"  # so that an n-gram shows whether it begins or ends a word
            ngrams = (padded[start : start + n] for n in lengths for start in range(len(padded) - n + 1))
            found += [ngram for ngram in ngrams if ngram not in ("<", ">")]
    return found


def are_sentences(texts: Sequence[str]) -> bool:
    """Return whether the texts have about four words or more on average."""
    gaps = [text.count(" ") + len(_SYLLABLE.findall(text)) / 2 + len(_LETTER.findall(text)) / 5 for text in texts]
    return bool(len(gaps) and np.mean(gaps) >= 3)


@cache
def _word() -> re.Pattern[str]:
    """Python's \\w leaves out combining marks, such as the vowel signs of Hindi, and so would cut words at them."""
    marks = "".join(chr(code) for code in range(0x300, 0xFE00) if unicodedata.category(chr(code)) in ("Mn", "Mc"))
    return re.compile(rf"\w[\w{marks}\u200c\u200d]+")
