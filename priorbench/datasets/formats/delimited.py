"""CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple

import pyarrow as pa

from priorbench.common.wording import setting
from priorbench.datasets.formats import dialects
from priorbench.datasets.formats.cells import Cells
from priorbench.datasets.formats.header import names_a_column
from priorbench.datasets.formats.numbers import looks_numeric
from priorbench.datasets.formats.options import Options, has_name
from priorbench.datasets.formats.plain_lines import PlainLines
from priorbench.datasets.formats.rows import SAMPLE_ROWS, Line, cells_from_rows, gather, is_blank
from priorbench.datasets.formats.text import TextFile
from priorbench.datasets.words import are_sentences
from priorbench.errors import InputError

# In a tie the earlier delimiter wins, because commas are common inside cells, and tabs and semicolons are not.
_DELIMITERS = ("\t", ";", "|", ",")
_NO_DELIMITER = "\x1f"
_LINES_PER_RUN = 500
_TABLE_SUFFIXES = (".csv", ".tsv")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


class _DelimiterScore(NamedTuple):
    """How well a delimiter splits the first lines. Scores compare by their first field, then by the second."""

    finds_a_name: bool  # a cell is the name of a column that is known to exist
    agreement: float  # the share of rows that have the commonest number of cells


class _StrayQuote(InputError):
    """A quote is left open, so that it would swallow the rows below."""


def read_delimited(file: TextFile, options: Options) -> Cells:
    """Read a table from delimited text, detecting the delimiter and the quoting unless they are given."""

    def lines(skipped: int) -> Iterator[str]:
        found = islice(file.lines(), skipped, None)
        return dialects.without_c45_marks(found) if is_c45 else found

    def read(*, quoting: bool | None) -> Cells:
        bare_na_is_blank = dialects.quotes_every_word(head)
        plain = None if bare_na_is_blank or delimiter == " " else PlainLines(delimiter)
        rows = _rows(lines(skipped), delimiter, skipped + 1, quoting, bare_na_is_blank, plain)
        return cells_from_rows(rows, options, "line", pad=False, plain=plain)

    with _long_cells():
        start = options.skip_rows or 0
        head = list(islice(file.lines(), start, start + SAMPLE_ROWS))
        if options.only_documents and _is_one_document_a_line(head, file.suffix, options):
            return _documents(file)
        is_c45 = options.delimiter in (None, ",") and dialects.is_c45(head, file.suffix)
        if is_c45:
            head = list(dialects.without_c45_marks(head))
        hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
        skipped = (options.skip_rows or 0) + bool(hint)
        delimiter = options.delimiter or (hint[1] if hint else _detect_delimiter(head, options))
        file.check_dense_size(delimiter)
        try:
            table = read(quoting=options.quoting)
        except _StrayQuote:
            # Corpora are often saved with tabs and no quoting, and then every line has as many tabs as the others.
            widths = {line.count("\t") for line in lines(skipped) if line.strip()}
            if delimiter != "\t" or options.quoting or len(widths) > 1:
                raise
            table = read(quoting=False)
            table.notes.append(
                f'a quote (") is left open, so quotes are ordinary text, as with {setting("quoting", False)}'
            )
    if len(table.names) == 1 and options.expected is None:
        raise InputError(
            f"only one column was found, {table.names[0][:60]!r}. A table needs features and a target; "
            f"if another character separates its columns, set {setting('delimiter', 'CHARACTER')}."
        )
    if is_c45:
        table.notes.append("full stops and comments at the ends of lines are left out, as in C4.5's files")
    table.notes[:0] = file.notes
    table.dot_is_usual = delimiter != ";"
    return table


def _is_one_document_a_line(head: list[str], suffix: str, options: Options) -> bool:
    """Return whether a new file for a dataset of documents is no table, since it has neither a header nor columns."""
    lines = [line for line in head if line.strip()]
    if not lines or any(names_a_column([line.strip('"\n')], options) for line in lines[:3]):
        return False
    for delimiter in {*_DELIMITERS, options.delimiter or ","}:
        rows = list(_split(lines, delimiter))
        if any(len(cells) > 1 and names_a_column(cells, options) for cells in rows[:3]):
            return False
        # In prose a space follows the mark, or else not every line has as many.
        is_prose = delimiter != "\t" and all(line.count(delimiter) == line.count(f"{delimiter} ") for line in lines)
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not is_prose and max(widths.values(), default=0) > 0.9 * len(rows):
            return False
    has_other_name = suffix in _TABLE_SUFFIXES and not are_sentences(lines[:1]) and " " not in lines[0].strip()
    return not (has_other_name and options.header is not False)


def _documents(file: TextFile) -> Cells:
    is_quoted = file.suffix in _TABLE_SUFFIXES
    rows = _rows(file.lines(), _NO_DELIMITER, 1, is_quoted, False)
    columns, positions = gather(((number, [" ".join(cells)]) for number, cells in rows if not is_blank(cells)), 1)
    notes = [*file.notes, "each line is read as one document"]
    return Cells(["column 1"], list(columns), positions, "line", notes, has_header=False)


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit of 128 KiB a cell, which documents exceed. The limit is process-wide."""
    previous = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _rows(
    lines: Iterable[str],
    delimiter: str,
    number: int,
    quoting: bool | None,
    bare_na_is_blank: bool,
    plain: PlainLines | None = None,
) -> Iterator[Line]:
    """Yield each row's cells with the number of its first line, counting from `number`, unless `plain` takes it."""
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    if quoting is False:
        yield from enumerate(_split(lines, delimiter, quoting=False), number)
        return
    # Strict parsing would refuse `"a" ,b`, so it is used only on rows of several lines, where a quote can hide data.
    consumed: list[str] = []

    def remembered() -> Iterator[str]:
        nonlocal number
        for run in chain(_runs(lines), [["\n"]]):  # with the extra line, an open quote in the last row spans lines too
            taken = plain.take(run, number) if plain and not consumed else 0
            number += taken
            for line in run[taken:]:
                consumed.append(line)
                yield line

    for cells in _split(remembered(), delimiter):
        if len(consumed) > 1 and _has_stray_quote(consumed, delimiter, 0 if quoting else len(cells)):
            raise _StrayQuote(
                f'a quote (") that opens in line {number} is not closed there, and swallows the rows below. '
                'Close it, or put the whole cell in quotes and double the quotes inside (""). '
                f"If quotes are ordinary text in this file, set {setting('quoting', False)}."
            )
        if bare_na_is_blank and "NA" in cells:
            cells = next(_split([dialects.without_bare_na("".join(consumed))], delimiter))
        yield number, cells
        number += len(consumed)
        consumed.clear()


def _runs(lines: Iterable[str]) -> Iterator[list[str]]:
    rest = iter(lines)
    while run := list(islice(rest, _LINES_PER_RUN)):
        yield run


def _has_stray_quote(lines: list[str], delimiter: str, width: int) -> bool:
    """Return whether the lines of one row are badly quoted, or are each a full row of `width` tab-separated cells."""
    try:
        list(_split(lines, delimiter, strict=True))
    except csv.Error:
        return True
    return delimiter == "\t" and all(line.count("\t") == width - 1 > 0 for line in lines)


def _split(lines: Iterable[str], delimiter: str, *, quoting: bool = True, strict: bool = False) -> Iterator[list[str]]:
    quotes: Any = csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quotes, strict=strict)


def _detect_delimiter(head: list[str], options: Options) -> str:
    """Choose the delimiter that splits most rows into equally many cells, preferring one that finds the target."""

    named = Options(target=options.target, expected=options.expected)

    def score(delimiter: str, *, quoting: bool = options.quoting is not False) -> _DelimiterScore:
        lines = [line.strip() for line in head] if delimiter == " " else head
        rows = [cells for cells in _split(lines, delimiter, quoting=quoting) if not is_blank(cells)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        finds_a_name = any(len(cells) > 1 and names_a_column(cells, named) for cells in rows[:20])
        agreement = max(widths.values(), default=0) / max(1, len(rows))
        return _DelimiterScore(finds_a_name, agreement)

    expected = options.expected or ()
    sole = expected[0] if len(expected) == 1 else options.text_column
    if head and sole and has_name([head[0].strip('"\n')], sole):
        return _NO_DELIMITER  # a single column must not be split at the commas in its numbers or its text
    scores = {delimiter: score(delimiter) for delimiter in _DELIMITERS}
    if options.quoting is None:
        unquoted = score("\t", quoting=False)
        if unquoted.agreement == 1:
            scores["\t"] = unquoted
    best = max(scores, key=scores.__getitem__)
    is_poor = not scores[best].finds_a_name and scores[best].agreement < 0.3
    if is_poor and score(" ").agreement > 0.8:
        first, *rest = (line.strip().strip('"') for line in head if line.strip())
        is_under_one_name = len(first.split()) == 1 or names_a_column([first], options)
        is_prose = are_sentences(rest) and not any(names_a_column(line.split(), options) for line in rest[:1])
        has_numbers = looks_numeric(pa.array(" ".join(rest).split(), pa.string())).sum() >= len(rest) / 2
        return _NO_DELIMITER if is_under_one_name and is_prose and not has_numbers else " "
    return best
