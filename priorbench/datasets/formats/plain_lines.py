"""Splits runs of plain lines in Arrow, which is several times faster than making a Python string of every cell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.datasets import limits


class PlainLines:
    """Takes the lines that are rows of data beyond doubt out of a file's stream, and adds them to its columns."""

    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        self._parts: list[list[pa.Array]] = []
        self._positions: list[np.ndarray] = []
        self._no_data = {""}

    def expect(self, width: int, header: list[str]) -> None:
        """Say what the table is like. No line is taken before."""
        self._parts = [[] for _ in range(width)]
        self._no_data.update(name.strip() for name in header[:1])

    def take(self, lines: list[str], number: int) -> int:
        """Return how many of the `lines`, from line `number` on, are taken. The last never is: it may be a summary."""
        width = len(self._parts)
        if not width or any('"' in line for line in lines):
            return 0
        rows = pc.split_pattern(pc.utf8_rtrim(pa.array(lines, pa.large_string()), "\n"), self._delimiter)
        if (np.diff(rows.offsets) != width).any():
            return 0
        cells = pc.ascii_ltrim(rows.flatten(), " ")
        starts = np.arange(0, len(cells), width)
        if not self._no_data.isdisjoint(map(str.strip, cells.take(starts).to_pylist())):
            return 0
        for column, part in enumerate(self._parts):
            part.append(cells.take(starts[:-1] + column))
        self._positions.append(number + np.arange(len(lines) - 1))
        return len(lines) - 1

    def merge(self, columns: list[pa.Array], positions: np.ndarray) -> np.ndarray:
        """Add the lines that were taken to `columns`, which hold the lines at `positions`. Return all positions."""
        if not self._positions:
            return positions
        positions = np.concatenate([positions, *self._positions])
        limits.check_dense_size(len(positions), len(columns))
        order = positions.argsort(kind="stable")
        for column, part in enumerate(self._parts):
            columns[column] = pa.concat_arrays([columns[column], *part]).take(order)
            part.clear()
        return positions[order]
