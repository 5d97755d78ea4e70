"""Pieces of messages."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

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
    if nearest := get_close_matches(wrong.lower(), names, n=1, cutoff=0.5 if or_list else 0.6):
        return f" Did you mean {names[nearest[0]]!r}?"
    return f" Valid ones are: {listing(names.values(), 60)}." if or_list and names else ""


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
