"""Loops over bags whose errors say which bag they were raised for."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Value = TypeVar("Value")


def each_bag(work: Callable[[Any], Value], bags: Iterable[Any]) -> list[Value]:
    """The result for each bag. An error keeps its type, and `failed_bag` then finds the bag in it."""
    results = []
    for bag in bags:
        try:
            results.append(work(bag))
        except Exception as error:
            blame(error, bag)
            raise
    return results


def blame(error: Exception, bag: Any) -> None:
    vars(error)["bag"] = bag


def failed_bag(error: BaseException) -> Any:
    """The bag of the outermost `each_bag` that the error has passed through, or None."""
    return vars(error).get("bag")
