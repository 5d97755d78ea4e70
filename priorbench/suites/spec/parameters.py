"""Grids of parameters, and whose each parameter is."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

_CLASSIFIER = "classifier__"
_NONE = "None"  # TOML has no null


def grid(choices: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values()))


def split_parameters(params: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A quantifier's own parameters, and those of its classifier."""
    own = {key: value for key, value in params.items() if not key.startswith(_CLASSIFIER)}
    return own, {key.removeprefix(_CLASSIFIER): value for key, value in params.items() if key not in own}


def for_classifier(params: Mapping[str, Any]) -> dict[str, Any]:
    """A classifier's parameters, as its quantifier names them."""
    return {_CLASSIFIER + key: value for key, value in params.items()}


def nested_lists(params: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The grids in a `classifier` table's params, where a flat list is one value."""
    lists = {key: value for key, value in params.items() if isinstance(value, list)}
    return {key: values for key, values in lists.items() if any(isinstance(value, list) for value in values)}


def decoded(value: Any) -> Any:
    """A suite file's value as Python's, at any depth."""
    if isinstance(value, dict):
        return {key: decoded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [decoded(item) for item in value]
    return None if isinstance(value, str) and value == _NONE else value
