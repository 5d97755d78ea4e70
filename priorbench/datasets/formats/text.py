"""Open a text file, compressed or not, in whichever encoding it was saved."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from priorbench.common.wording import setting
from priorbench.datasets import limits
from priorbench.errors import InputError

_BLOCK_BYTES = 2**16
# With cp1250 among them, half of the Western tables are misread, so that one is left to the key.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1251 gb18030 cp932"
_BETWEEN_WORDS = re.compile(rb"(?<!\0)[\t-?]+(?!\0)")  # spaces, digits and marks, but not half of a UTF-16 character
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open, b"\xfd7zXZ": lzma.open}


def without_compression(name: str) -> str:
    return re.sub(r"(?i)\.(gz|bz2|xz)$", "", name)


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file for reading bytes, and decompress it if its first bytes show gzip, bzip2 or xz."""
    with path.open("rb") as stream:
        start = stream.read(10)
    for signature, open_compressed in _COMPRESSIONS.items():
        if re.match(signature, start):
            return open_compressed(path, "rb")
    return path.open("rb")


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Put this around a library's reading of a file, for each library has its own errors for a damaged one."""
    try:
        yield
    except (InputError, MemoryError, PermissionError, ImportError):
        raise
    except Exception as error:
        raise InputError(
            f"the file cannot be read ({type(error).__name__}: {error}). "
            "It may be damaged or cut short; save or copy it again."
        ) from error


class TextFile:
    """A text file whose lines are decoded on demand, so that the whole text is never in memory."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.suffix = Path(without_compression(path.name.lower())).suffix
        self._path = path
        self._length = 0
        sample = b""
        with reporting_damage(), open_bytes(path) as stream:
            # Counted as it streams by, since a compressed file does not state its size reliably.
            while block := stream.read(_BLOCK_BYTES):
                if not sample or (sample.isascii() and not block.isascii()):  # the first accent may come late
                    sample = block = block + stream.read(_BLOCK_BYTES)
                self._length += len(block)
                limits.check_decompressed_size(self._length)
        import chardet  # here, since workers and the built-in datasets read no text file

        # chardet knows prose, and a table's digits and repeats mislead it.
        words = b" ".join(dict.fromkeys(_BETWEEN_WORDS.split(sample)))
        found = chardet.detect(words, include_encodings=_ENCODINGS.split(), compat_names=False)
        self._encoding = encoding or found["encoding"] or "utf-8"
        advice = f"if letters look wrong, set {setting('encoding', 'cp1250')} or the like"
        is_certain = encoding or self._encoding.startswith(("ascii", "utf"))
        self.notes = [] if is_certain else [f"the file is not UTF-8, and is read as {self._encoding}; {advice}"]

    def lines(self) -> Iterator[str]:
        try:
            with io.TextIOWrapper(open_bytes(self._path), self._encoding, newline=None) as stream:
                yield from (line.lstrip("\ufeff\x1a").replace("\0", "") for line in stream)
        except LookupError:
            raise InputError(f"{setting('encoding', self._encoding)} is unknown. Examples: utf-8, cp1250.") from None
        except UnicodeError:
            raise InputError(
                f"line {self._undecodable_line()} is not {self._encoding} text. Correct it, or set "
                f"{setting('encoding', 'cp1252')} or the like."
            ) from None

    def _undecodable_line(self) -> int:
        with io.TextIOWrapper(open_bytes(self._path), self._encoding, "replace") as stream, suppress(UnicodeError):
            return next((number for number, line in enumerate(stream, 1) if "\ufffd" in line), 1)
        return 1

    def check_dense_size(self, delimiter: str) -> None:
        """Refuse a table of too many cells before storing any. A short file cannot have too many."""
        if self._length > limits.MAX_DENSE_CELLS:
            widths = np.fromiter((line.count(delimiter) + 1 for line in self.lines()), int)
            limits.check_dense_size(len(widths), round(widths.mean()))
