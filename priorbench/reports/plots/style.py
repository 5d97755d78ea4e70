"""One colour and marker for each method, in every figure of a run."""

import itertools
from typing import Any

from priorbench.results import MethodInfo, Run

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
# For the user's methods alone, which `finished` brings to the front.
OWN_COLOURS = ("#E8003D", "#8A00E6", "#00B300", "#00CFE0", "#FF4FE1", "#5C3A00")

# Beyond eleven families, a colour of one's own matters more than being safe for every eye. Markers differ too.
_MORE_COLOURS = (
    *("#8C510A", "#44AA99", "#EE8866", "#6A3D9A", "#117733", "#DDCC22"),
    *("#AA4499", "#7788EE", "#A6C43A", "#A50F15", "#00555F", "#C2A383"),
)
_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK, INDIGO, WINE, OLIVE, GREY, *_MORE_COLOURS)
_MARKERS = "osD^vPX<>dph"  # their number shares no factor with that of the colours, so cycling both meets every pair


def styles(results: Run, **common: Any) -> dict[str, dict[str, Any]]:
    """Method -> the keywords of `Axes.plot`. A family shares a colour, and no two methods share a colour and marker."""
    methods = {info.name: info for section in results.manifest.sections for info in section.methods}
    own = sorted({_family(info) for info in methods.values() if info.is_own})
    stand_out = len(own) <= len(OWN_COLOURS) and not all(info.is_own for info in methods.values())
    highlights = dict(zip(own, zip(OWN_COLOURS, _MARKERS, strict=False), strict=False)) if stand_out else {}
    families = list(dict.fromkeys(_family(info) for info in methods.values() if not (info.is_own and stand_out)))
    every_pair = list(zip(_COLOURS * len(_MARKERS), itertools.cycle(_MARKERS), strict=False))
    taken: set[tuple[str, str]] = set()
    found: dict[str, dict[str, Any]] = {}
    for info in sorted(methods.values(), key=_is_variant):
        if info.is_own and stand_out:
            colour, marker = highlights[_family(info)]
        else:
            colour, marker = every_pair[families.index(_family(info)) % len(every_pair)]
        wishes = itertools.chain(((colour, one) for one in marker + _MARKERS), every_pair)
        colour, marker = next((pair for pair in wishes if pair not in taken), (BLACK, f"${len(taken)}$"))
        taken.add((colour, marker))
        line = "--" if _is_variant(info) and not info.is_own else "-"
        found[info.name] = {"color": colour, "marker": marker, "linestyle": line} | common
    return found


def _family(method: MethodInfo) -> str:
    """What shares a colour. Each of the user's methods has its own, which it keeps over a sweep's classifiers."""
    return method.without(method.swept) if method.is_own else method.family


def _is_variant(method: MethodInfo) -> bool:
    return bool(method.variant or method.in_name)
