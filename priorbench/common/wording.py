"""Helpers that put numbers, lists, suggestions and settings into messages."""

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


class GuessNote(str):
    """A note about a guess of the reader, such as which column is the target.

    The notes of a catalogue dataset leave these out, because its layout is known.
    """


def counted(number: int, noun: str) -> str:
    """Write a number with its noun, as in "1 row" or "1,200 classes"."""
    if number == 1:
        return f"{number:,} {noun}"
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{plural}"


def listing(items: Iterable[object], limit: int = 8) -> str:
    """Join the first `limit` items with commas, and say how many more there are."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def quoted(items: Iterable[object], limit: int = 8) -> str:
    """List the items like `listing`, each in quotes and cut to 60 characters."""
    return listing((repr(str(item)[:60]) for item in items), limit)


def suggest(wrong: str, valid: Iterable[str], *, or_list: bool = True) -> str:
    """Return a sentence, with a leading space, that suggests the valid name nearest to `wrong`.

    If no name is near, the sentence lists the valid names; with `or_list=False` it is then empty.
    """
    names = {name.lower(): name for name in sorted(valid)}
    wrong = wrong.lower()
    # A weak match must also share its first letter or contain the other name, so "group" does not suggest "drop".
    related = [name for name in names if name[:1] == wrong[:1] or name in wrong or wrong in name]
    loose = get_close_matches(wrong, related, n=1, cutoff=0.5 if or_list else 0.6)
    nearest = get_close_matches(wrong, names, n=1, cutoff=0.75) or loose
    if nearest:
        return f" Did you mean {names[nearest[0]]!r}?"
    return f" Valid ones are: {listing(names.values(), 60)}." if or_list and names else ""


@contextmanager
def advising(caller: Caller) -> Iterator[None]:
    """Within this block, make `setting` write the reader's keys in the syntax of `caller`."""
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)


def is_advising(caller: Caller) -> bool:
    return _caller.get() == caller


def setting(key: str, value: object) -> str:
    """Write a reader's key and its value so that the user can paste it into the call, suite file or command."""
    written = json.dumps(value, ensure_ascii=False)
    if _caller.get() == "python":
        return f"{key}={value if isinstance(value, bool) else written}"
    if _caller.get() == "suite file":
        return f"{key} = {written}"
    texts = [value if isinstance(value, str) else written]
    if isinstance(value, list):
        texts = [str(one) for one in value]
    if key == "order" and not any("," in text for text in texts):
        return f"--order {shlex.quote(','.join(texts))}"
    if key in ("target", "text_column", "encoder", "group", "time", "min_class_size"):
        return f"--{key.replace('_', '-')} {shlex.quote(texts[0])}"
    return " ".join(f"--read {shlex.quote(f'{key}={text}')}" for text in texts)


@contextmanager
def classes_named(names: Sequence[str]) -> Iterator[None]:
    """Within this block, make `name_classes` write these names in place of the class codes 0, 1 and so on."""
    token = _class_names.set(names)
    try:
        yield
    finally:
        _class_names.reset(token)


def name_classes(labels: Sequence[object]) -> str:
    """Write "class 'a'" or "classes 'a', 'b'", with the names given to `classes_named` if there are any."""
    names: dict[object, str] = dict(enumerate(_class_names.get()))
    noun = "class" if len(labels) == 1 else "classes"
    shown = [repr(names.get(label, label)) for label in labels]
    return f"{noun} {listing(shown, 10)}"
