"""Makes one table each of the upstream files of the tweets, the autopsies and the mosquitoes."""

import re
from pathlib import Path

import pandas as pd

TWEET_PARTS = ("dev", "devtest", "test", "train")
MOSQUITO_PARTS = ("val", "test")
_LINKS_AND_USERS = re.compile(r"https?://\S+|@\w+")


def tweets(files: list[Path]) -> pd.DataFrame:
    """Each file has an id, a topic, a label and a text on each line, with tabs, no header and no quoting."""
    rows = []
    for part, path in zip(TWEET_PARTS, files, strict=True):
        with path.open(encoding="utf-8") as lines:
            for line in filter(str.strip, lines):
                _, topic, label, text = line.split("\t", 3)
                rows.append((part, topic, " ".join(_LINKS_AND_USERS.sub("", text).split()), label))
    return pd.DataFrame(rows, columns=["part", "topic", "text", "label"])


def autopsies(files: list[Path]) -> pd.DataFrame:
    """The files are R's, with one object each: the answers, the causes and the sites."""
    import rdata

    [answers], [causes], [sites] = (rdata.read_rda(path).values() for path in files)
    table = pd.DataFrame(answers, columns=[f"answer{number + 1}" for number in range(answers.shape[1])], dtype="Int8")
    return pd.concat([pd.Series(sites, name="site"), table, pd.Series(causes, name="cause")], axis=1)


def mosquitoes(files: list[Path]) -> pd.DataFrame:
    """Keep the forests' scores alone, since some other columns give the class or the context away."""
    columns = ["part", "actual_context", "baseline_p", *(f"{context}_p" for context in range(1, 7)), "actual_y"]
    parts = [pd.read_csv(path, dtype=str).assign(part=part) for part, path in zip(MOSQUITO_PARTS, files, strict=True)]
    return pd.concat(parts)[columns]
