"""One colour and marker for each method, in every figure of a run."""

import itertools
from typing import Any

from priorbench.results import MethodInfo, Results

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
_VARIANTS = {"ts": "<", "bcts": "P", "nbvs": ">", "vs": "X", "smoothed": "H", "ard": "1", "adaptive-ard": "x"}
_COLOURS = (WINE, INDIGO, ORANGE, SKY, GREEN, PURPLE, OLIVE, BLUE, VERMILION, BLACK, GREY)
_MARKERS = "osD^vPX<>dph"  # twelve against eleven colours, so that cycling both meets every pair


def _fixed(method: MethodInfo) -> tuple[str, str] | None:
    """A variant has its family's colour and the variant's marker."""
    variants = [str(value) for value in method.factors.values()]
    if method.family in _FAMILIES and len(variants) == 1 and variants[0] in _VARIANTS:
        return _FAMILIES[method.family][0], _VARIANTS[variants[0]]
    return None if variants else _FAMILIES.get(method.name)


def styles(results: Results, **common: Any) -> dict[str, dict[str, Any]]:
    """Method -> the keywords of `Axes.plot`."""
    methods = {info.name: info for section in results.manifest.sections for info in section.methods}
    pairs = {name: _fixed(methods[name]) for name in sorted(methods)}
    every_pair = zip(_COLOURS * len(_MARKERS), itertools.cycle(_MARKERS), strict=False)
    spare = itertools.cycle([pair for pair in every_pair if pair not in pairs.values()])
    found: dict[str, dict[str, Any]] = {}
    for name, pair in pairs.items():
        colour, marker = pair or next(spare)
        line = "--" if pair and methods[name].factors else "-"
        found[name] = {"color": colour, "marker": marker, "linestyle": line} | common
    return found
