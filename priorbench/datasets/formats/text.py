"""Open a text file, compressed or not, in whichever encoding it was saved."""

import bz2
import gzip
import io
import lzma
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from charset_normalizer import from_bytes

from priorbench.common.wording import setting
from priorbench.datasets import limits
from priorbench.errors import InputError

_BLOCK_BYTES = 2**22
_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_32", "utf_16_le", "utf_16_be"]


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


def detect_encoding(content: bytes) -> str:
    """Return the first of the usual encodings under which the content is text, with separators unless it is UTF-8."""
    # charset_normalizer's own ranking is not used, because it is wrong for one short table in a hundred.
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    for reading in sorted(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)):
        head = content[:4096].decode(reading.encoding, "ignore")
        # Fixed-width exports leave a few NULs. UTF-16 leaves many, or else other control characters.
        is_text = "\0" not in head or (head.count("\0") < len(head) / 10 and not re.search("[\1-\10\16-\31]", head))
        if reading.encoding == "cp1252" and _is_another_script(head):
            break
        if is_text and (reading.encoding == "utf_8" or re.search(r"[\r\n\t ,;|]", head)):
            return reading.encoding
    likeliest = from_bytes(content).best()
    advice = setting("encoding", likeliest.encoding if likeliest else "cp1250")
    raise InputError(f"the file is not text in a usual encoding. Set {advice} or the like, or save it as UTF-8.")


def _is_another_script(text: str) -> bool:
    """Return whether most accented letters stand in long runs, as when Chinese or Russian is read as Windows-1252."""
    runs = re.findall(r"[^\0-\x7f]+", text)
    return "\0" not in text and sum(len(run) for run in runs if len(run) > 3) > max(20, sum(map(len, runs)) / 2)


class TextFile:
    """A text file whose lines are decoded on demand, so that the whole text is never in memory."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.suffix = Path(without_compression(path.name.lower())).suffix
        self._path = path
        self._length = 0
        sample = b""
        has_accents = False
        with open_bytes(path) as stream:
            # Counted as it streams by, since a compressed file does not state its size reliably.
            for block in iter(lambda: stream.read(_BLOCK_BYTES), b""):
                # The encoding is detected from the first block that is not ASCII, or else from the first block.
                is_first = not self._length
                if is_first or not (has_accents or block.isascii()):
                    has_accents = not block.isascii()
                    if b"\0" not in block:  # finish the line, so that no UTF-8 character is cut in two
                        block += stream.readline(_BLOCK_BYTES)
                    sample = block
                self._length += len(block)
                limits.check_decompressed_size(self._length)
        self._encoding = encoding or detect_encoding(sample)
        advice = f"set {setting('encoding', 'NAME')} if letters look wrong"
        guessed = f"the file is not UTF-8, so it is read as Windows-1252; {advice}"
        self.notes = [guessed] if self._encoding == "cp1252" and not encoding else []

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
