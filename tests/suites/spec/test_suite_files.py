import re

import pytest

from priorbench.errors import InputError
from priorbench.studies.kinds import KINDS
from priorbench.studies.suite_files import SUITES
from priorbench.suites.planning.selection import Overrides, select
from tests.harness import run_suite, write_suite

CLASSIFY = 'kind = "classification"\n'
QUANTIFY = 'kind = "quantification"\n'
IRIS = 'dataset = [{ name = "iris" }]\n'
LOGREG = 'method = [{ name = "logreg" }]\n'
EMQ = 'method = [{ name = "emq" }]\n'


def classifier(table):
    return f"{CLASSIFY}{IRIS}method = [{table}]"


def quantifier(table):
    return f"{QUANTIFY}{IRIS}method = [{table}]"


def dataset(table):
    return f"{CLASSIFY}{LOGREG}dataset = [{table}]"


def protocol(table):
    return f"{QUANTIFY}{IRIS}{EMQ}protocol = [{table}]"


MISTAKES = [
    (CLASSIFY + "split = 3", "unknown key 'split'. Did you mean 'splits'?"),
    (CLASSIFY + "zzz = 3", "Valid ones are: classifier, dataset"),
    (CLASSIFY + 'splits = "3"', "'splits' is '3': it should be a valid integer"),
    (CLASSIFY + "test_size = 30", "'test_size' is 30"),
    (CLASSIFY + "folds = 3", "'folds' has no meaning with kind"),
    (CLASSIFY + 'layout = "label-shift"', "'layout' has no meaning"),
    (CLASSIFY + '[dataset]\nname = "iris"', "head each one [[dataset]]"),
    (CLASSIFY + IRIS, "Nothing to run"),
    (CLASSIFY + IRIS + LOGREG + 'timed_against = "logrg"', "Did you mean 'logreg'?"),
    (IRIS + LOGREG, "'kind' is missing"),
    ("kind = classification", "is not a valid suite file"),
    ('include = ["suite.toml"]', "includes itself"),
    ('include = ["quick"]\nseed = 1', "remove 'seed'"),
    (dataset('{ nme = "iris" }'), "in [[dataset]] number 1, unknown key 'nme'. Did you mean 'name'?"),
    (dataset('{ name = "irs" }'), "iris"),
    (dataset("{}"), "give a name from the catalogue"),
    (dataset('{ path = "a.csv", openml = 6 }'), "give only one of path and openml"),
    (dataset('{ name = "iris", target = "y" }'), "'target' describes a file"),
    (dataset('{ path = "absent.csv" }'), "absent.csv"),
    (dataset('{ name = "iris" }, { name = "iris" }'), "two datasets are called 'iris'"),
    (dataset('{ name = "iris", train_prevalence = [0.5, 0.5] }'), "must be 3 positive shares"),
    (dataset("{ synthetic = { rows = 50, features = 2 } }"), "'informative' is missing"),
    (dataset("{ synthetic = { rows = 50, features = 2, informative = 3 } }"), "'informative' is above 'features'"),
    (dataset("{ synthetic = { rows = 50, features = 2, informative = 1 }, min_class_size = 2 }"), "do not apply"),
    (classifier("{}"), 'or import = "module:Class"'),
    (classifier('{ name = "adr" }'), "Unknown classifier 'adr'. Did you mean 'ard'?"),
    (classifier('{ name = "ard", params = { maxiter = 3 } }'), "no parameter 'maxiter'. Did you mean 'max_iter'?"),
    (classifier('{ name = "logreg", params = { C = -1 } }'), "cannot be built from its params"),
    (classifier('{ name = "logreg", params = { C = [] } }'), "empty grid"),
    (classifier('{ name = "ard" }, { name = "ard" }'), "Give each its own 'label'"),
    (classifier('{ import = "sklearn.svm.SVC" }'), 'not of the form "module:Class"'),
    (classifier('{ import = "nowhere:SVC" }'), "ModuleNotFoundError"),
    (classifier('{ import = "sklearn.svm:SVD" }'), "has no 'SVD'"),
    (classifier('{ import = "math:pi" }'), "is not a class"),
    (classifier('{ import = "sklearn.preprocessing:StandardScaler" }'), "is not an estimator"),
    (classifier('{ import = "priorbench:EMQ" }'), "is a quantifier"),
    (quantifier('{ import = "sklearn.svm:SVC" }'), "is a classifier"),
    (quantifier('{ name = "emq", params = { fit_classifier = false } }'), "the suite sets 'fit_classifier' itself"),
    (quantifier('{ name = "emq", tune = { calb = ["ts"] } }'), "Did you mean 'calib'?"),
    (quantifier('{ name = "leip", params = { threshold_mode = "recal" } }'), "threshold_mode"),
    (quantifier('{ name = "leip", tune = { count_smoothing = [1, -1] } }'), "count_smoothing"),
    (quantifier('{ name = "pacc", params = { val_split = 3 }, shift_test = true }'), "the suite's folds"),
    (quantifier('{ name = "cc", intervals = true }'), "has no intervals"),
    (protocol('{ name = "upp", bags = 3 }'), "Did you mean 'n_bags'?"),
    (protocol('{ name = "upp", rho = 0.5 }'), "protocol 'upp' has no key 'rho'"),
    (protocol('{ name = "upp" }, { name = "upp" }'), "two protocols are called"),
    (protocol('{ name = "app", n_prevalences = 5000 }'), "UPP"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_is_named_before_any_work(run, tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        run(text)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("suite", "options", "message"),
    [
        ("quik", {}, "Did you mean 'quick'?"),
        ("absent.toml", {}, "There is no suite file"),
        ("quick", {"methods": "lep"}, "Did you mean 'leip'?"),
        ("quick", {"datasets": ["digit"]}, "Did you mean 'digits'?"),
        ("quick", {"jobs": 0}, "jobs must be"),
        ("quick", {"timeout": -1}, "timeout must be"),
        ("quick", {"splits": 0}, "'splits' is 0"),
        ("quick", {"jobs": 2, "scheduler": "tcp://127.0.0.1:1"}, "either jobs or a scheduler"),
        ("quick", {"target": "y"}, "Add --data FILE"),
        ("quick", {"data": [[1.0], [2.0]]}, "has no labels"),
    ],
)
def test_a_wrong_call_is_named(tmp_path, suite, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        run_suite(suite, out=tmp_path, **options)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor_is_read(tmp_path, encoding):
    path = tmp_path / "suite.toml"
    path.write_bytes(f'{CLASSIFY}title = "Größe"\n'.replace("\n", "\r\n").encode(encoding))
    assert SUITES.load(path)[0].spec.title == "Größe"


def test_two_files_of_one_name_are_refused(tmp_path):
    (tmp_path / "other").mkdir()
    paths = [write_suite(folder, CLASSIFY + IRIS + LOGREG) for folder in (tmp_path, tmp_path / "other")]
    with pytest.raises(InputError, match="Two suite files are called 'suite'"):
        run_suite(paths, out=tmp_path / "out")


def test_full_builds_every_method_of_every_other_suite():
    chosen = select(SUITES.load("full"), Overrides(), KINDS)
    assert {one.suite.suite for one in chosen} == set(SUITES.titles()) - {"full"}


def test_names_narrow_a_suite_or_add_to_it():
    [chosen] = select(SUITES.load("quick"), Overrides(dataset_names=["iris"], method_names=["leip", "dys"]), KINDS)
    assert [source.name for source in chosen.datasets] == ["iris"]
    assert [method.info.name for method in chosen.methods] == ["leip", "dys"]
