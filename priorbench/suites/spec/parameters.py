"""Grids of parameters, and whose each parameter is."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

_CLASSIFIER = "classifier__"


def grid(choices: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values()))


def split_parameters(params: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A quantifier's own parameters, and those of its classifier."""
    own = {key: value for key, value in params.items() if not key.startswith(_CLASSIFIER)}
    return own, {key.removeprefix(_CLASSIFIER): value for key, value in params.items() if key not in own}
