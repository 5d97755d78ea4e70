"""Keeps users' text from being read as markup, a formula or a path, and formats numbers."""

import hashlib
import math
import re

from priorbench.measures import Measure
from priorbench.reports.cells import NO_VALUE, Cell

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, a bracket or a star would be read as its option
    "]": "{]}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "µ": r"\textmu{}",
    "–": "--",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "α": r"$\alpha$",
    "\0": "{}",  # keeps two hyphens apart
    "\1": r"\allowbreak{}",
}
_HTML_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def one_line(text: str) -> str:
    return _CONTROL.sub(" ", text)


def for_markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return "".join(_HTML_ENTITIES.get(char, char) for char in escaped)


def for_latex(text: str) -> str:
    breakable = re.sub(r"\S{24,}", lambda word: "\1".join(re.findall(".{1,8}", word[0])), one_line(text))
    return "".join(_LATEX.get(char, char) for char in re.sub("-(?=-)", "-\0", breakable))


def for_csv(text: str) -> str:
    """An apostrophe before whatever a spreadsheet would evaluate. Signed numbers stay as they are."""
    is_number = re.fullmatch(r"[+-][\d.,]+(e[+-]\d+)?%?", text)
    return f"'{text}" if re.match(r"\s*[=+\-@]|[\t\r]", text) and not is_number else text


def for_plot(text: str, limit: int = 36) -> str:
    line = one_line(text)
    if len(line) > limit:
        line = f"{line[: limit // 2 - 1]}…{line[-(limit // 2) :]}"  # names often differ only at their end
    # Matplotlib reads dollars as mathematics, and drops a label that starts with an underscore from a legend.
    return (" " if line.startswith("_") else "") + line.replace("$", r"\$")


def for_file_name(text: str) -> str:
    """Different texts give different names, also where the file system ignores case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", text):
        return text
    readable = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:60]
    return f"{readable or 'name'}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def significant(value: float, digits: int = 3) -> Cell:
    """In fixed notation where that is short."""
    if value == 0 or not math.isfinite(value):
        return Cell(f"{value:g}", value)
    if abs(value) < 1e-5:
        return Cell(f"{value:.{digits - 1}e}", value)
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])  # after rounding, so that 9.999 is 10.0
    return Cell(f"{value:,.{max(0, digits - 1 - exponent)}f}", value)


def fixed(value: float, decimals: int) -> Cell:
    return NO_VALUE if math.isnan(value) else Cell(f"{value:.{decimals}f}", value)


def duration(seconds: float) -> Cell:
    if math.isnan(seconds):
        return NO_VALUE
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return Cell(f"{significant(seconds * factor)} {unit}", seconds)


def ratio(value: float) -> Cell:
    return Cell(f"{significant(value, 2 if value < 1 else 3)}×", value)


def signed(value: float, decimals: int = 1) -> Cell:
    return Cell(f"{value:+.{decimals}f}" if round(value, decimals) else f"{0:.{decimals}f}", value)


def show(measure: Measure, value: float, bounds: tuple[float, float] | None = None, digits: int | None = None) -> Cell:
    """A value in its measure's unit. `digits` is the number of decimals, in place of the measure's own."""
    if math.isnan(value):
        return Cell(NO_VALUE)
    if measure.is_time:
        return duration(value)
    decimals = measure.decimals if digits is None else digits
    if digits is None and decimals and measure.of_bags and 0 < value * measure.factor < 10.0 ** (1 - decimals):
        decimals = None  # with many classes, errors are too small for the usual decimals to tell apart
    cell, *ends = (
        significant(one * measure.factor) if decimals is None else fixed(one * measure.factor, decimals)
        for one in (value, *(bounds or ()))
    )
    if bounds:
        cell.bounds = (bounds[0] * measure.factor, bounds[1] * measure.factor)
        cell.interval = f"[{', '.join(ends)}]"
    return cell
