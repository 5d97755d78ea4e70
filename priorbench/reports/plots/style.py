"""One colour and marker for each method, in every figure of a run."""

import itertools
from typing import Any

from priorbench.results import MethodInfo, Results

# Okabe and Ito's palette, and darker hues of Paul Tol's: all told apart under the common colour blindnesses.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
PURPLE = "#CC79A7"
ORANGE = "#E69F00"
SKY = "#56B4E9"
BLACK = "#000000"
INDIGO = "#332288"
WINE = "#882255"
OLIVE = "#999933"
GREY = "#888888"
OWN_COLOURS = ("#E8003D", "#8A00E6", "#00B300")  # for the user's methods alone, which `finished` brings to the front

FAMILIES = {
    "ard": (BLUE, "o"),
    "adaptive-ard": (VERMILION, "*"),
    "logreg": (GREY, "s"),
    "l1": (GREEN, "^"),
    "l1-cv": (OLIVE, "v"),
    "l2-cv": (PURPLE, "D"),
    "enet-cv": (SKY, "p"),
    "stack": (BLACK, "P"),
    "forest": (INDIGO, "^"),
    "boosting": (ORANGE, "X"),
    "knn": (WINE, "<"),
    "mlp": (INDIGO, "h"),
    "auto": (BLACK, "*"),
    "leip": (VERMILION, "o"),
    "emq": (BLUE, "s"),
    "kdey-ml": (GREEN, "D"),
    "kdey-hd": (GREEN, "v"),
    "kdey-cs": (GREEN, "o"),
    "pacc": (PURPLE, "^"),
    "acc": (ORANGE, "v"),
    "bbse-soft": (SKY, "d"),
    "bbse-hard": (INDIGO, "d"),
    "pcc": (OLIVE, "p"),
    "cc": (GREY, "h"),
    "mlpe": (GREY, "x"),
    "dmy": (WINE, "o"),
    "hdy": (WINE, "s"),
    "dys": (WINE, "^"),
    "hdx": (WINE, "X"),
    "smm": (PURPLE, "s"),
    "edy": (INDIGO, "o"),
    "edx": (INDIGO, "X"),
    "t50": (ORANGE, "<"),
    "max": (ORANGE, ">"),
    "x": (ORANGE, "P"),
    "ms": (SKY, "o"),
    "ms2": (SKY, "s"),
}
FAMILIES |= {f"{name}-ova": FAMILIES[name] for name in ("hdy", "dys", "smm", "t50", "max", "x", "ms", "ms2")}
_VARIANTS = {"ts": "<", "bcts": "P", "nbvs": ">", "vs": "X", "smoothed": "H", "damped": "v", "map": "^"}
_COLOURS = (WINE, INDIGO, ORANGE, SKY, GREEN, PURPLE, OLIVE, BLUE, VERMILION, BLACK, GREY)
_MARKERS = "osD^vPX<>dph"  # twelve against eleven colours, so that cycling both meets every pair


def is_own(method: MethodInfo) -> bool:
    """Whether the user brought it."""
    return method.family not in FAMILIES


def _wishes(method: MethodInfo, highlight: str | None) -> list[tuple[str, str]]:
    """Pairs in order of preference. A variant has its family's colour."""
    if is_own(method):
        return [(highlight, marker) for marker in _MARKERS] if highlight else []
    colour, marker = FAMILIES[method.family]
    variant = next((_VARIANTS[name] for name in map(str, method.factors.values()) if name in _VARIANTS), "")
    return [(colour, one) for one in (variant or marker) + _MARKERS]


def styles(results: Results, **common: Any) -> dict[str, dict[str, Any]]:
    """Method -> the keywords of `Axes.plot`."""
    methods = {info.name: info for section in results.manifest.sections for info in section.methods}
    own = sorted(name for name, info in methods.items() if is_own(info))
    stand_out = len(own) < len(methods) and len(own) <= 2 * len(OWN_COLOURS)
    highlights = dict(zip(own, itertools.cycle(OWN_COLOURS), strict=False)) if stand_out else {}
    every_pair = list(zip(_COLOURS * len(_MARKERS), itertools.cycle(_MARKERS), strict=False))
    taken: set[tuple[str, str]] = set()
    found: dict[str, dict[str, Any]] = {}
    for info in sorted(methods.values(), key=lambda one: (is_own(one), len(one.factors), one.name)):
        wishes = _wishes(info, highlights.get(info.name)) + every_pair
        colour, marker = next((pair for pair in wishes if pair not in taken), (BLACK, f"${len(taken)}$"))
        taken.add((colour, marker))
        line = "--" if info.factors and not is_own(info) else "-"
        found[info.name] = {"color": colour, "marker": marker, "linestyle": line} | common
    return found
