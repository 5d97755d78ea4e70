"""No record outlives the user's code or files."""

import functools
import os
import subprocess
import sys
from importlib import import_module

import pytest

from priorbench.suites import inputs
from priorbench.suites.identity import describe, is_foreign
from tests.harness import run_suite, values, write_suite

CONSTANT = """
import json
from pathlib import Path
from sklearn.dummy import DummyClassifier

class Own(DummyClassifier):
    def fit(self, X, y):
        self.strategy, self.constant = "constant", answer()
        return super().fit(X, y)
"""
SUITE = """
    kind = "classification"
    splits = 1
    dataset = [{ name = "breast-cancer" }]
    method = [
        { name = "json", import = "reads_json:Own" },
        { name = "inside", import = "imports_inside:Own" },
        { name = "path", import = "on_path:Own" },
        { name = "logreg" },
    ]
"""
SCRIPT = f"""{CONSTANT}
from script_helper import answer
import priorbench
from priorbench.reports.pages.chapter import Chapter

Chapter.plot = lambda *args, **options: None
methods = {{"script": Own()}}, "json", "inside", "path", "logreg"
priorbench.run("suite.toml", methods=methods, out="out")
"""


def test_an_edit_anywhere_in_the_users_code_or_files_is_seen(tmp_path):
    from priorbench import load_results

    project, library = tmp_path / "project", tmp_path / "library"
    project.mkdir(), library.mkdir()
    write_suite(project, SUITE)
    (project / "script.py").write_text(SCRIPT)
    reading = 'SETTINGS = json.loads(Path(__file__).with_name("settings.json").read_text())'
    (project / "reads_json.py").write_text(f"{CONSTANT}\n{reading}\ndef answer(): return SETTINGS['answer']")
    (project / "imports_inside.py").write_text(f"{CONSTANT}\ndef answer():\n    import late\n    return late.answer()")
    (library / "on_path.py").write_text(f"{CONSTANT}\nfrom path_helper import answer")
    path = os.pathsep.join([str(library), os.environ.get("PYTHONPATH", "")])
    for answer, to_run, accuracy in ((0, 5, 0.37), (0, 0, 0.37), (1, 4, 0.63)):
        (project / "settings.json").write_text(f'{{"answer": {answer}}}')
        for helper in (project / "script_helper.py", library / "late.py", library / "path_helper.py"):
            helper.write_text(f"def answer(): return {answer}")
        command, environment = [sys.executable, "script.py"], os.environ | {"PYTHONPATH": path}
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
        assert f"{to_run} tasks to run" in done.stderr
        results = load_results(project / "out")
        for method in ("script", "json", "inside", "path"):
            assert values(results, "accuracy", method=method) == pytest.approx([accuracy], abs=0.01)
    assert "path_helper.py has changed" in done.stderr or "late.py has changed" in done.stderr


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """Runs a user's statements in `tmp_path`, and gives what they depend on."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(statements):
        with (watch := inputs.Watch()).watching():
            exec(f"import os, subprocess, sys\nfrom pathlib import Path\n{statements}", {"__name__": "mine"})
        return watch.so_far()

    yield run
    for name in [name for name in sys.modules if name.startswith("probe")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("statements", "edited"),
    [
        ("open('settings.txt').close()", "settings.txt"),
        ("import numpy; numpy.loadtxt('settings.txt')", "settings.txt"),
        ("import importlib; importlib.import_module('probe.part')", "probe/part.py"),
        ("import runpy; runpy.run_path('probe/part.py')", "probe/part.py"),
        ("Path('override.txt').exists()", "override.txt"),
        ("list(Path('probe').glob('*.txt'))", "probe/new.txt"),
        ("try: import probe_fast\nexcept ImportError: pass", "probe_fast.py"),
    ],
)
def test_each_way_to_depend_on_a_file(watched, tmp_path, statements, edited):
    (tmp_path / "probe").mkdir()
    for name in ("settings.txt", "probe/__init__.py", "probe/part.py"):
        (tmp_path / name).write_text("1")
    noted = watched(statements)
    (tmp_path / "unrelated.txt").write_text("2")
    assert inputs.are_unchanged(noted)
    (tmp_path / edited).write_text("2")
    import_module("importlib").invalidate_caches()
    assert not inputs.are_unchanged(noted)


def test_another_module_of_the_same_name_is_a_change(watched, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "probe.py").write_text("1")
    (tmp_path / "other" / "probe.py").write_text("2")
    noted = watched("import probe")
    assert inputs.are_unchanged(noted)
    assert not inputs.are_unchanged(noted, [str(tmp_path / "other")])


def test_a_reinstalled_package_of_the_same_version_is_a_change(watched, tmp_path, monkeypatch):
    (package := tmp_path / "site-packages" / "probe").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "weights.json").write_text("1")
    monkeypatch.syspath_prepend(package.parent)
    noted = watched("import probe")
    assert inputs.are_unchanged(noted)
    (package / "weights.json").write_text("2")
    assert not inputs.are_unchanged(noted)


def test_an_edit_during_the_task_is_a_change(watched, tmp_path):
    (tmp_path / "probe.py").write_text("1")
    assert not inputs.are_unchanged(watched("import probe; Path('probe.py').write_text('2')"))


def test_what_cannot_be_known_never_holds(watched):
    assert not inputs.are_unchanged(watched("subprocess.run([sys.executable, '-S', '-c', ''])"))


def test_a_methods_own_logs_and_scratch_files_are_no_inputs(watched, tmp_path):
    noted = watched("Path('a.log').write_text('1'); Path('a.log').read_text(); os.listdir(); open('b', 'a').close()")
    for name in ("a.log", "b", "c"):
        (tmp_path / name).write_text("2")
    assert inputs.are_unchanged(noted)


def test_a_file_that_a_parameter_names_is_part_of_the_key(tmp_path):
    (weights := tmp_path / "weights.h5").write_text("1")
    before = [describe({"path": given}) for given in (weights, str(weights))]
    assert is_foreign({"path": weights})
    weights.write_text("2")
    assert not any(describe({"path": given}) in before for given in (weights, str(weights)))


def test_a_key_does_not_depend_on_the_process():
    code = (
        "from priorbench.suites.identity import describe\n"
        "class Own:\n    kinds = {'a', 'b', 'c'}\n    def fit(self, x): return x in {'d', 'e', 'f'}\n"
        "print(describe(Own()))"
    )
    keys = [
        subprocess.check_output([sys.executable, "-c", text], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed, text in (("1", code), ("2", f"\n\n{code}"), ("1", code.replace("'f'", "'g'")))
    ]
    assert keys[0] == keys[1] != keys[2]


def test_stored_posteriors_do_not_outlive_a_file_that_the_classifier_reads(tmp_path):
    (tmp_path / "own.py").write_text(f"{CONSTANT}\ndef answer(): return int(Path(__file__).with_name('n').read_text())")
    text = """
        kind = "quantification"
        splits = 1
        classifier = { import = "own:Own" }
        dataset = [{ name = "iris" }]
        method = [{ name = "pcc" }, { name = "cc" }]
    """
    suite = write_suite(tmp_path, text)
    for answer, methods in ((0, "pcc"), (0, "cc"), (1, "cc"), (2, "pcc,cc")):
        (tmp_path / "n").write_text(str(answer))
        for outcome in run_suite(suite, methods=methods, out=tmp_path / "out").outcomes:
            assert (outcome.arrays()["estimated_0"][:, answer] == 1).all()


@functools.cache
def wrapped_distance(first, second):
    return 0


def test_only_the_users_code_is_foreign_however_it_is_wrapped():
    from sklearn.neighbors import KNeighborsClassifier

    from priorbench import PACC

    assert not is_foreign(PACC(KNeighborsClassifier(metric=functools.partial(max))))
    for metric in (wrapped_distance, functools.partial(wrapped_distance), lambda first, second: 0):
        assert is_foreign(PACC(KNeighborsClassifier(metric=metric)))


@pytest.mark.parametrize("reading", ['os.getenv("OWN_ANSWER", "0")', 'dict(os.environ).get("OWN_ANSWER", "0")'])
def test_a_method_that_reads_an_environment_variable_follows_it(run, tmp_path, monkeypatch, capsys, reading):
    name = f"reads_variable_{len(reading)}"
    (tmp_path / f"{name}.py").write_text(f"{CONSTANT}\nimport os\ndef answer():\n    return int({reading})")
    text = (
        f'kind = "classification"\nsplits = 1\ndataset = [{{ name = "iris" }}]\nmethod = [{{ import = "{name}:Own" }}]'
    )
    for answer in ("1", "2", "2"):
        monkeypatch.setenv("OWN_ANSWER", answer)
        [outcome] = run(text).outcomes
        assert set(outcome.arrays()["predicted"]) == {int(answer)}
    said = capsys.readouterr().err
    assert said.count("the variable OWN_ANSWER has changed") == 1
    assert "0 tasks to run" in said
