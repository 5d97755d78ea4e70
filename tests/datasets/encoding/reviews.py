"""Reviews whose words are all different, so that only an encoder that knows their meaning can tell the classes."""

import zlib

import numpy as np
import pandas as pd


def reviews(rows, share=0.5, seed=0):
    rng = np.random.default_rng(seed)
    is_good = rng.permutation(rows) < share * rows
    texts = [f"the film was {'up' if good else 'down'}{seed}x{at} to me" for at, good in enumerate(is_good)]
    others = {"length": rng.normal(size=rows), "shop": rng.choice(["north", "south"], rows)}
    return pd.DataFrame({"review": texts, **others, "label": np.where(is_good, "good", "bad")})


def meaning(text):
    return np.random.default_rng(zlib.crc32(text.encode())).normal(size=4) + np.array([8 * (" up" in text), 0, 0, 0])


class Meanings:
    def __init__(self):
        self.seen = []

    def encode(self, texts):
        self.seen += texts
        return [meaning(text) for text in texts]
