"""`priorbench merge`."""

import json

import pytest
from sklearn.datasets import load_wine
from typer.testing import CliRunner

import priorbench
from priorbench.cli import app
from priorbench.errors import InputError
from tests.harness import numbers, run_suite, shortcuts

BASE = {"kind": "quantification", "splits": 2, "dataset": ["wine"], "protocol": {"name": "upp", "n_bags": 10}}
X, y = load_wine(return_X_y=True)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with shortcuts():
        yield


def run(out, **keys):
    return run_suite(BASE | {"method": "cc"} | keys, out=out, quiet=True)


def content(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def edit_manifest(results, change):
    path = results.path / "manifest.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))


def test_parts_make_the_whole_and_stay_as_they_are():
    def grid(*values):
        return {"name": "pcc", "params": {"classifier__C": list(values)}}

    parts = [
        run("a", method=["cc", grid(0.1, 1.0), {"first": lambda p: p.mean(axis=0)}]),
        run("b", method=["cc", grid(1.0, 10.0), {"second": lambda p: p[0]}]),
    ]
    edit_manifest(parts[1], lambda manifest: manifest["environment"].update(processor="another"))
    before = [content(one.path) for one in parts]
    called = CliRunner().invoke(app, ["merge", "a", "b", "--out", "c"])
    assert called.exit_code == 0, called.output
    assert "compare no times" in " ".join(called.output.split())
    assert [content(one.path) for one in parts] == before
    whole = numbers(priorbench.load_results("c"))
    assert whole == numbers(parts[0]) | numbers(parts[1])
    assert numbers(run_suite("c/study/suite.toml", out="again", quiet=True)) == whole


def test_datasets_are_joined_and_a_result_replaces_a_gap():
    keys = {
        "dataset": ["wine", "iris"],
        "protocol": [{"name": "upp", "n_bags": 10}, {"name": "npp", "datasets": ["iris"]}],
    }
    first, second = (run_suite(BASE | keys, methods="cc", datasets=one, out=one, quiet=True) for one in keys["dataset"])
    whole = run("whole", **keys)
    expected = numbers(whole)
    assert numbers(priorbench.merge(first.path, second.path, out="c")) == expected
    assert numbers(run_suite("c/study/suite.toml", out="again", quiet=True)) == expected
    whole.outcomes[0].path.unlink()
    assert numbers(priorbench.merge("whole", "c", out="d")) == expected


def test_suites_of_one_name_are_joined():
    for out, methods in (("a", ["logreg", "cc"]), ("b", ["pcc"])):
        run_suite("quick", datasets="iris", methods=methods, splits=1, out=out, quiet=True)
    sections = priorbench.merge("a", "b", out="c").manifest.sections
    assert [[info.name for info in one.methods] for one in sections] == [["logreg"], ["cc", "pcc"]]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": 1}, "splits: seed is 0 in the first and 1 in the second"),
        ({"splits": 1}, "splits: splits is 2 in the first and 1"),
        ({"max_train_rows": 50}, "splits of own"),
        ({"dataset": {"own": (X[:-1], y[:-1])}}, "data of own: rows is 178 in the first and 177"),
        ({"dataset": {"own": (X + (X[0, 0] == X), y)}}, "data of own: the rows have other values"),
        ({"protocol": {"name": "upp", "n_bags": 11}}, "bags of own: n_bags is 10 in the first and 11"),
        ({"protocol": "npp", "dataset": "iris"}, "bags: protocols"),
        ({"scale": False}, "scaling of own"),
        ({"classifier": "l1", "method": "pcc"}, "settings: classifier is logreg in the first and l1"),
        ({"method": {"name": "cc", "params": {"classifier__C": 0.01}}}, "method cc: it has other keys"),
        ({"kind": "classification", "method": "logreg", "protocol": None}, "kind of suite"),
    ],
)
def test_a_difference_is_named(tmp_path, keys, message):
    own = {"dataset": {"own": (X, y)}}
    run("a", **own)
    run("b", **own | keys)
    with pytest.raises(InputError, match=f"a and b cannot be merged. They differ in their {message}"):
        priorbench.merge("a", "b", out="c")
    assert not (tmp_path / "c").exists()


def test_one_name_for_other_code_is_refused_on_any_dataset():
    run("a", method={"mine": lambda p: p.mean(axis=0)})
    run("b", method={"mine": lambda p: p[0]}, dataset="iris")
    with pytest.raises(InputError, match="method mine: it has other keys or other code"):
        priorbench.merge("a", "b", out="c")


def test_a_methods_helpers_count_and_its_neighbours_do_not(tmp_path):
    def run_with(out, power, more, dataset):
        (tmp_path / "maths.py").write_text(f"def shares(p): return (p**{power}).sum(0) / (p**{power}).sum()")
        (tmp_path / "mine.py").write_text(f"from maths import shares\n{more}\ndef mine(p): return shares(p)")
        run(out, method={"import": "mine:mine"}, dataset=dataset)

    run_with("a", 1, "", "wine")
    run_with("b", 1, "def another(p): return p[0]", "iris")
    run_with("c", 2, "", "iris")
    assert len(priorbench.merge("a", "b", out="ab").outcomes) == 4
    with pytest.raises(InputError, match="method mine: it has other keys or other code"):
        priorbench.merge("a", "c", out="ac")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"max_train_rows": 50}, "splits of wine"),
        ({"method": {"name": "cc", "params": {"classifier__C": 0.001}}}, "method cc: on split 0 of wine, its mae"),
    ],
)
def test_runs_of_earlier_releases_are_compared_by_their_records(keys, message):
    def as_released(manifest):
        del manifest["sections"][0]["study"], manifest["sections"][0]["datasets"][0]["identity"]

    for results in (run("a"), run("b", **keys)):
        edit_manifest(results, as_released)
    with pytest.raises(InputError, match=message):
        priorbench.merge("a", "b", out="c")


@pytest.mark.parametrize(
    ("runs", "out", "message"), [("aa", "a/c", "leaves a as it is"), ("a", "c", "two run folders")]
)
def test_a_wrong_call(runs, out, message):
    run("a")
    with pytest.raises(InputError, match=message):
        priorbench.merge(*runs, out=out)
