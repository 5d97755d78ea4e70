"""The figures of the publications that the studies reproduce."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def published() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
