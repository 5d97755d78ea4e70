"""Habits of the programs that write delimited text. Each is recognised in the first lines, and undone in all."""

import re
from collections.abc import Iterable, Iterator

_QUOTED = r'"(?:[^"]|"")*"'
_C45_LINE = re.compile(r"(?P<cells>[^|\"]*,[^|\",]*?)\s*(?P<stop>\.?)\s*(?P<comment>\|.*)?")
_C45_SUFFIXES = (".data", ".test")


def is_c45(head: list[str], suffix: str) -> bool:
    """Return whether the lines end as C4.5's do, with a full stop after the class or a comment after a bar."""
    lines = [line.strip() for line in head if line.strip() and not line.lstrip().startswith("|")]
    found = [match for match in map(_C45_LINE.fullmatch, lines) if match]
    if not found or len(found) < len(lines) or len({match["cells"].count(",") for match in found}) > 1:
        return False
    if any(mark in match["cells"] for match in found for mark in "\t;"):
        return False
    classes = {match["cells"].rpartition(",")[2].strip() for match in found}
    if len(classes) > max(2, len(found) / 2) or any(name.count(" ") > 2 for name in classes):  # sentences end so too
        return False
    has_marks = any(match["stop"] or match["comment"] for match in found) or head[0].startswith("|")
    return all(match["stop"] for match in found) or (suffix in _C45_SUFFIXES and has_marks)


def without_c45_marks(lines: Iterable[str]) -> Iterator[str]:
    return (line.partition("|")[0].rstrip().removesuffix(".") + "\n" for line in lines)


def quotes_every_word(head: list[str]) -> bool:
    """Return whether all words are in quotes, as R writes them. An NA without quotes is then a missing value."""
    text = "".join(head)
    bare = re.sub(_QUOTED, "", text).partition('"')[0]  # the last cell may go on below these lines
    words = set(re.findall(r"[^\W\d_]+", bare))
    return '"' in "".join(head[1:]) and words <= {"NA", "NaN", "Inf", "TRUE", "FALSE", "e", "E"}


def without_bare_na(row: str) -> str:
    return re.sub(rf"{_QUOTED}|\bNA\b", lambda found: '""' if found[0] == "NA" else found[0], row)
