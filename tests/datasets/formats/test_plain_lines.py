"""The quick way through plain lines gives what the way through the csv module gives."""

import pytest

from priorbench.datasets.formats import delimited
from priorbench.datasets.formats.known import read_cells
from priorbench.datasets.formats.options import Options
from priorbench.datasets.formats.plain_lines import PlainLines
from priorbench.errors import InputError

ODD_LINES = [
    "",
    " , ,\t",
    "size,colour,label",
    " size, colour, label",
    "# a comment",
    "a lone remark",
    "Total,12,30",
    "1,2",
    "1,2,3,",
    "1,2,3,4",
    ",red,no",
    "  7 ,\t blé ,  no ",
    '1,"a,b",no',
    '1,"open,no',
    '1,"a\n' + "2,b,c\n" * 20 + 'd",no',
]


def outcome(path):
    try:
        cells = read_cells(path, Options())
    except InputError as error:
        return str(error)
    return cells.names, [column.to_pylist() for column in cells.columns], cells.positions.tolist(), cells.notes


@pytest.mark.parametrize("odd", ODD_LINES)
def test_an_odd_line_is_read_alike_wherever_it_stands(odd, tmp_path, monkeypatch):
    path = tmp_path / "table.csv"
    rows = [f"{row}.5, {'red' if row % 3 else ''},{'yes' if row % 2 else 'no'}" for row in range(239)]
    taken = []
    take = PlainLines.take

    def counting(*arguments):
        taken.append(take(*arguments))
        return taken[-1]

    monkeypatch.setattr(PlainLines, "take", counting)
    for place in (221, 223, 224, 238, 239):
        path.write_text("\n".join(["size,colour,label", *rows[:place], odd, *rows[place:]]), encoding="utf-8")
        monkeypatch.setattr(delimited, "_LINES_PER_RUN", 1000)
        slow = outcome(path)
        assert not any(taken)
        monkeypatch.setattr(delimited, "_LINES_PER_RUN", 5)
        assert outcome(path) == slow
        assert any(taken)
        taken.clear()
