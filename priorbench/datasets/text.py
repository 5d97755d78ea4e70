"""Open a text file, gzipped or not, in whichever encoding it was saved."""

import codecs
import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from priorbench.datasets import limits
from priorbench.errors import InputError

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def is_gzip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> IO[Any] | gzip.GzipFile:
    return gzip.open(path) if is_gzip(path) else path.open("rb")


class TextFile:
    """Lines on demand, so that the whole text is never held in memory."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        if is_gzip(path):
            limits.check_gzip_size(path)
        self._path = path
        self._length = 0
        self.notes: list[str] = []
        self._encoding = self._detect() if encoding is None else encoding
        try:
            problem = self._first_problem(self._encoding) if self._encoding != "utf-8" or encoding else ""
        except LookupError:
            raise InputError(f'encoding = {encoding!r} is unknown. Examples: "utf-8", "cp1250", "shift_jis".') from None
        if problem:
            raise InputError(f'the file is not {self._encoding} text: {problem}. Set encoding, such as "cp1250".')

    def lines(self) -> Iterator[str]:
        with io.TextIOWrapper(open_bytes(self._path), self._encoding, newline=None) as stream:
            for line in stream:
                yield line.lstrip("\ufeff\x1a")

    def check_dense_size(self, delimiter: str) -> None:
        """Count the cells before any is stored. Each takes a character, so a short text needs no count."""
        if self._length <= limits.MAX_DENSE_CELLS:
            return
        rows = delimiters = 0
        for block in self._blocks(self._encoding):
            rows += block.count("\n")
            delimiters += block.count(delimiter)
        limits.check_dense_size(max(1, rows), round(delimiters / max(1, rows)) + 1)

    def _blocks(self, encoding: str) -> Iterator[str]:
        with io.TextIOWrapper(open_bytes(self._path), encoding) as stream:
            while block := stream.read(2**20):
                yield block

    def _detect(self) -> str:
        with open_bytes(self._path) as stream:
            head = stream.read(4096)
        for mark, encoding in _BYTE_ORDER_MARKS:
            if head.startswith(mark):
                return encoding
        even_zeros, odd_zeros = head[::2].count(0), head[1::2].count(0)
        if max(even_zeros, odd_zeros) > len(head) / 8 and min(even_zeros, odd_zeros) < len(head) / 64:
            return "utf-16-le" if odd_zeros > even_zeros else "utf-16-be"
        if 0 in head:
            raise InputError(
                "the file holds NUL bytes, so it is not text. Give it the extension of its format, or save it as CSV."
            )
        if not self._first_problem("utf-8"):
            return "utf-8"
        self.notes.append("the file is not UTF-8, so it is read as Windows-1252; set encoding if letters look wrong")
        return "cp1252"

    def _first_problem(self, encoding: str) -> str:
        try:
            self._length = sum(map(len, self._blocks(encoding)))
        except UnicodeDecodeError as error:
            return f"{error.reason} in {error.object[max(0, error.start - 15) : error.end + 15]!r}"
        except UnicodeError as error:  # UTF-16 without its mark
            return str(error)
        return ""
