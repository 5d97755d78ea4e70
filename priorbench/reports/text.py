"""Keeps users' text from being read as markup, a formula or a path, and formats numbers."""

import hashlib
import math
import re

from priorbench.measures import Measure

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
    "µ": r"\textmu{}",
    "–": "--",
}
_HTML_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def one_line(text: str) -> str:
    return _CONTROL.sub(" ", text)


def for_markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return "".join(_HTML_ENTITIES.get(char, char) for char in escaped)


def for_latex(text: str) -> str:
    return "".join(_LATEX.get(char, char) for char in re.sub("-(?=-)", "-\0", one_line(text))).replace("\0", "{}")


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


def significant(value: float, digits: int = 3) -> str:
    """In fixed notation where that is short."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    if abs(value) < 1e-5:
        return f"{value:.{digits - 1}e}"
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])  # after rounding, so that 9.999 is 10.0
    return f"{value:,.{max(0, digits - 1 - exponent)}f}"


def duration(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{significant(seconds * factor)} {unit}"


def ratio(value: float) -> str:
    return f"{significant(value, 2 if value < 1 else 3)}×"


def signed(value: float, decimals: int = 1) -> str:
    return f"{value:+.{decimals}f}" if round(value, decimals) else f"{0:.{decimals}f}"


def show(measure: Measure, value: float, half_width: float | None = None) -> str:
    if measure.is_time:
        return duration(value)
    scaled = value * measure.factor
    text = significant(scaled) if measure.decimals is None else f"{scaled:.{measure.decimals}f}"
    if half_width is None:
        return text
    width = half_width * measure.factor
    return f"{text} ± {width:.1e}" if "e" in text else f"{text} ± {width:.{len(text.partition('.')[2])}f}"
