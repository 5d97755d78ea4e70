"""The writer replaces only its own files, keeps edits, and never shows old files beside new ones."""

import json
import shutil
from pathlib import Path

import pytest

from priorbench.api.results import redraw
from priorbench.common.outputs import Outputs
from priorbench.errors import InputError
from tests.harness import run_suite, shortcuts

OLD = {"a.csv": b"old a", "b.html": b"old b", "c.csv": b"old c"}
NEW = {"a.csv": b"new a", "b.html": b"new b", "d.csv": b"new d"}


def publish(folder, files):
    path = folder / ".ledger"
    written = json.loads(path.read_text()) if path.exists() else {}
    return Outputs(folder, written).publish(files, "Move it.", lambda hashes, _: {path: json.dumps(hashes).encode()})


def visible(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("[!.]*.*")}


def test_edits_are_copied_and_no_copy_is_replaced(tmp_path):
    for edit in (b"first", b"second"):
        publish(tmp_path, OLD)
        (tmp_path / "a.csv").write_bytes(edit)
    (tmp_path / "c.csv").write_bytes(b"third")
    assert len(publish(tmp_path, NEW)) == 2
    kept = {"kept-edits/a.csv": b"first", "kept-edits/a-2.csv": b"second", "kept-edits/c.csv": b"third"}
    assert visible(tmp_path) == NEW | kept


@pytest.mark.parametrize("make", [Path.touch, Path.mkdir, lambda path: path.symlink_to("nowhere")])
def test_anything_else_with_one_of_our_names_stops_all(tmp_path, make):
    publish(tmp_path, OLD)
    make(tmp_path / "d.csv")
    with pytest.raises(InputError, match=r"d\.csv .* will not be overwritten\. Move it"):
        publish(tmp_path, NEW)
    assert (tmp_path / "a.csv").read_bytes() == b"old a"


def test_a_kill_at_any_moment_mixes_nothing_and_a_repeat_mends_it(tmp_path, monkeypatch):
    folder = tmp_path / "out"
    publish(folder, OLD)
    moments = []
    replace = Path.replace

    def watched(self, target):
        moments.append(shutil.copytree(folder, tmp_path / str(len(moments))))
        replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        publish(folder, NEW)
    assert len(moments) > 6
    for moment in moments:
        assert len({content[:3] for content in visible(moment).values()}) <= 1
        assert publish(moment, NEW) == []
        assert visible(moment) == NEW


def test_a_file_that_another_program_holds_changes_nothing(tmp_path, monkeypatch):
    publish(tmp_path, OLD)
    replace = Path.replace

    def refusing(self, target):
        if self.name == "c.csv":
            raise PermissionError
        replace(self, target)

    monkeypatch.setattr(Path, "replace", refusing)
    with pytest.raises(PermissionError):
        publish(tmp_path, NEW)
    assert visible(tmp_path) == OLD


def test_a_run_folder_keeps_an_edited_report_and_says_so(tmp_path):
    folder = run_suite("quick", datasets="breast-cancer", methods="logreg", out=tmp_path).path
    (folder / "report.md").write_text("mine")
    said = []
    with shortcuts():
        redraw(folder, said.append)
    assert visible(folder / "kept-edits") == {"report.md": b"mine"}
    assert "kept-edits" in said[0]
