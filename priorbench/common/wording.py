"""Pieces of messages."""

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from typing import Literal

Caller = Literal["python", "suite file", "command line"]

_caller: ContextVar[Caller] = ContextVar("caller", default="python")
_class_names: ContextVar[Sequence[str]] = ContextVar("class_names", default=())


class Doubt(str):
    """A note that questions the choice of target, and is void where the catalogue vouches for that."""


def counted(number: int, noun: str) -> str:
    plural = "" if number == 1 else "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{plural}"


def listing(items: Iterable[object], limit: int = 8) -> str:
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def quoted(items: Iterable[object], limit: int = 8) -> str:
    return listing((repr(str(item)[:60]) for item in items), limit)


def suggest(wrong: str, valid: Iterable[str], *, or_list: bool = True) -> str:
    """The sentence that follows an unknown name, with a space before it."""
    names = {name.lower(): name for name in sorted(valid)}
    wrong = wrong.lower()
    # A loose likeness counts only if the names also begin alike, or one holds the other: group is no slip for drop.
    related = [name for name in names if name[:1] == wrong[:1] or name in wrong or wrong in name]
    loose = get_close_matches(wrong, related, n=1, cutoff=0.5 if or_list else 0.6)
    nearest = get_close_matches(wrong, names, n=1, cutoff=0.75) or loose
    if nearest:
        return f" Did you mean {names[nearest[0]]!r}?"
    return f" Valid ones are: {listing(names.values(), 60)}." if or_list and names else ""


@contextmanager
def advising(caller: Caller) -> Iterator[None]:
    """Within this, `setting` spells the reader's keys as that caller writes them."""
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)


def setting(key: str, value: object) -> str:
    """A key of the reader with its value, ready to paste into the call, the suite file or the command."""
    written = json.dumps(value, ensure_ascii=False)
    if _caller.get() == "python":
        return f"{key}={value if isinstance(value, bool) else written}"
    if _caller.get() == "suite file":
        return f"{key} = {written}"
    texts = [str(one) for one in value] if isinstance(value, list) else [value if isinstance(value, str) else written]
    if key in ("target", "text_column", "group", "time", "min_class_size"):
        return f"--{key.replace('_', '-')} {shlex.quote(texts[0])}"
    return " ".join(f"--read {shlex.quote(f'{key}={text}')}" for text in texts)


@contextmanager
def classes_named(names: Sequence[str]) -> Iterator[None]:
    """While methods see classes as codes from 0, `name_classes` gives these names in their place."""
    token = _class_names.set(names)
    try:
        yield
    finally:
        _class_names.reset(token)


def name_classes(labels: Sequence[object]) -> str:
    names: dict[object, str] = dict(enumerate(_class_names.get()))
    return f"class{'es' * (len(labels) != 1)} {listing((repr(names.get(label, label)) for label in labels), 10)}"
