"""One colour and marker for each method, in every figure of a run."""

import itertools
import re
from typing import Any

from priorbench.results import Results

# Okabe and Ito's palette, and darker hues of Paul Tol's: all told apart under the common colour blindnesses.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
BLACK, INDIGO, WINE, OLIVE, GREY = "#000000", "#332288", "#882255", "#999933", "#888888"

_FAMILIES = {
    "ard": (BLUE, "o"),
    "adaptive-ard": (VERMILION, "*"),
    "logreg": (GREY, "s"),
    "l1": (GREEN, "^"),
    "l1-cv": (OLIVE, "v"),
    "l2-cv": (PURPLE, "D"),
    "auto": (BLACK, "*"),
    "leip": (VERMILION, "o"),
    "emq": (BLUE, "s"),
    "kdey-ml": (GREEN, "D"),
    "pacc": (PURPLE, "^"),
    "acc": (ORANGE, "v"),
    "bbse-soft": (SKY, "d"),
    "bbse-hard": (INDIGO, "d"),
    "pcc": (OLIVE, "p"),
    "cc": (GREY, "h"),
}
_VARIANTS = {"-ts": "<", "-bcts": "P", "-nbvs": ">", "-vs": "X", "-smoothed": "H", "+ard": "1", "+adaptive-ard": "x"}
_COLOURS = (WINE, INDIGO, ORANGE, SKY, GREEN, PURPLE, OLIVE, BLUE, VERMILION, BLACK, GREY)
_MARKERS = "osD^vPX<>dph"  # twelve against eleven colours, so that cycling both meets every pair
_VARIANT = re.compile(f"(.+?)({'|'.join(map(re.escape, _VARIANTS))})")


def _fixed(method: str) -> tuple[str, str] | None:
    """A variant has its family's colour and the variant's marker."""
    if (parts := _VARIANT.fullmatch(method)) and parts[1] in _FAMILIES:
        return _FAMILIES[parts[1]][0], _VARIANTS[parts[2]]
    return _FAMILIES.get(method)


def styles(results: Results, **common: Any) -> dict[str, dict[str, Any]]:
    """Method -> the keywords of `Axes.plot`."""
    methods = sorted({info.name for section in results.manifest.sections for info in section.methods})
    pairs = {method: _fixed(method) for method in methods}
    every_pair = itertools.islice(
        zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS)), len(_COLOURS) * len(_MARKERS)
    )
    spare = itertools.cycle([pair for pair in every_pair if pair not in pairs.values()])
    found: dict[str, dict[str, Any]] = {}
    for method in methods:
        colour, marker = pairs[method] or next(spare)
        is_variant = pairs[method] is not None and method not in _FAMILIES
        found[method] = {"color": colour, "marker": marker, "linestyle": "--" if is_variant else "-"} | common
    return found
