"""Keeps users' text from being read as markup, a formula or a path."""

import hashlib
import re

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
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "µ": r"\textmu{}",
    "–": "--",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "α": r"$\alpha$",
    "σ": r"$\sigma$",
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
