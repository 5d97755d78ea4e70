"""Finds the values of environment variables in a caller's text, since those may be secrets."""

import os

_SHORTEST = 6  # a shorter value, such as "1" or "auto", is there by chance
_OF_THE_SHELL = ("PWD", "OLDPWD", "_")


def split_at_variables(text: str) -> list[str]:
    """Pieces of the text at the even places, and between them the names of the variables whose values stood there."""
    variables = sorted(os.environ.items(), key=lambda item: -len(item[1]))
    for name, value in variables:
        is_inside = len(value) >= _SHORTEST and name not in _OF_THE_SHELL and value in text
        # A path that merely lies in a variable's folder was not made from it.
        if is_inside and (value == text or not os.path.isdir(value)):  # noqa: PTH112 (it never raises)
            before, _, after = text.partition(value)
            return [*split_at_variables(before), name, *split_at_variables(after)]
    return [text]
