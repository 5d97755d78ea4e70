import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from priorbench.errors import InputError
from priorbench.suites.experiments import samples
from priorbench.suites.experiments.quapy_bags import quapy_upp_bags
from tests.harness import numbers, values
from tests.suites.experiments.designs import QUANTIFY, blobs, dataset, plan, save, write_samples

SAMPLES = 'samples = "bags", prevalences = "shares.txt"'


@pytest.fixture
def lequa(tmp_path):
    def numbered(frame):
        return frame[["label", "a", "b", "c"]].set_axis(["label", "0", "1", "2"], axis=1)

    frames = [numbered(blobs(10 + 7 * at, seed=at + 1, shares=(at / 12, 1 - at / 12))) for at in range(12)]
    save(tmp_path, train=(train := numbered(blobs())))
    return train, frames, write_samples(tmp_path, frames)


def drawn(folder, text):
    """The first split, and the dataset's rows in each of its bags."""
    experiment = plan(folder, text).batches[0].experiment
    [source], split = experiment.bag_sources.values(), experiment.split
    bags = [split.test_rows[rows] for chunk in source.chunks(split) for rows in chunk.rows]
    assert len(bags) == source.count(split)
    return split, bags


def test_samples_are_read_once_and_scored_against_their_file(run, tmp_path, lequa, monkeypatch):
    (train, frames, true), read, rows = lequa, [], samples.Samples._rows
    monkeypatch.setattr(samples.Samples, "_rows", lambda self, path: read.append(path.name) or rows(self, path))
    results = run(QUANTIFY + dataset(SAMPLES))
    assert read == [f"{at}.txt" for at in range(12)]
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(train.iloc[:, 1:], train.label)
    expected = np.array([model.predict_proba(frame.iloc[:, 1:]).mean(axis=0) for frame in frames])
    eps = 1 / (2 * np.array([[len(frame)] for frame in frames]))
    assert values(results, "mrae", method="pcc") == pytest.approx([np.mean(abs(expected - true) / (true + eps))])
    submitted = pd.read_csv(results.path / "submissions" / "suite_train_pcc.txt")
    assert list(submitted.columns) == ["id", "0", "1"]
    assert submitted.to_numpy() == pytest.approx(np.column_stack([np.arange(12), expected]))


def test_an_edited_sample_is_not_answered_from_before(run, tmp_path, lequa):
    before = numbers(run(QUANTIFY + dataset(SAMPLES)))
    (tmp_path / "bags" / "3.txt").write_text("0,1,2\n9,9,9\n9,,9\n")
    results = run(QUANTIFY + dataset(SAMPLES))
    assert numbers(results) != before
    assert results.outcomes[0].prevalences("samples")[1][3].tolist() == [0, 1]


@pytest.mark.filterwarnings("ignore:in the samples of")
def test_a_plain_sample_and_an_untidy_one_give_the_same_rows(tmp_path, lequa):
    source = plan(tmp_path, QUANTIFY + dataset(SAMPLES)).batches[0].experiment.data.samples
    plain, untidy = source.files[:2]
    lequa[1][0][["2", "label", "0", "1"]].to_csv(untidy, sep=";", decimal=",", index=False)
    assert samples._plain_numbers(untidy, source.schema) is None
    assert samples._plain_numbers(plain, source.schema).tolist() == source._rows(untidy).tolist()


def test_samples_of_text_and_development_samples(run, tmp_path):
    def documents(n, seed, share):
        rng = np.random.default_rng(seed)
        y = (rng.random(n) < share).astype(int)
        words = (["dull", "poor", "film"], ["great", "moving", "film"])
        return pd.DataFrame({"label": y, "text": [", ".join(rng.choice(words[k], 7)) for k in y]})

    save(tmp_path, train=documents(100, 0, 0.5))
    write_samples(tmp_path, [documents(20 + at, at, at / 4) for at in range(5)])
    write_samples(tmp_path, [documents(30, at, 0.9) for at in range(3)], "dev", "dev.txt")
    keys = f'{SAMPLES}, text_column = "text", dev_samples = "dev", dev_prevalences = "dev.txt"'
    method = '{ name = "pcc", tune = { classifier__C = [0.001, 100.0] } }'
    results = run(f'kind = "quantification"\nmethod = [{method}]\n{dataset(keys)}')
    assert results.outcomes[0].record.details["choice"] == "classifier__C=100.0"
    assert values(results, "mae") < 0.02


def test_prevalences_go_by_the_classes_names(tmp_path, lequa):
    table = pd.read_csv(tmp_path / "shares.txt")[["id", "1", "0"]]
    text = table.to_csv(index=False, sep=";", decimal=",", lineterminator="\n").replace("\n", ";\r\n")
    (tmp_path / "shares.txt").write_text(f"True shares;;;\n\n{text}", encoding="utf-8-sig")
    (tmp_path / "bags" / ".DS_Store").write_text("x")
    assert plan(tmp_path, QUANTIFY + dataset(SAMPLES)).batches[0].experiment.data.samples.true == pytest.approx(
        lequa[2]
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("bags/5.txt", None, "lists '5', but there is no such file"),
        ("bags/40.txt", "0,1,2\n1,1,1\n", "no line for '40.txt'"),
        ("bags/5.csv", "0,1,2\n1,1,1\n", "are the same sample"),
        ("bags/5.txt", "", "nothing in '5.txt'"),
        ("bags/0.txt", "p,q\n1,1\n", "0.txt"),
        ("shares.txt", "id,0,1\n0,0.5,0.5\n7,0.5,0.6\n", "line 3, sample '7', has shares that sum to 1.1"),
        ("shares.txt", "id,0,1\n0,nan,1\n", "from 0 to 1"),
        ("shares.txt", "id,0,1\n0,half,1\n", "not all numbers"),
        ("shares.txt", "id,0,1\n0,1\n", "1 share for 2 classes"),
        ("shares.txt", "id,0,1\n0,0,1\n00,0,1\n", "'0' more than once"),
        ("shares.txt", "id,0,1,2\n0,0,1,0\n", "classes are '0', '1'"),
        ("shares.txt", "id,0,1\n", "lists no sample"),
        ("shares.txt", None, "no prevalence file"),
    ],
)
def test_a_fault_in_the_samples_is_named_before_work_starts(tmp_path, lequa, name, content, message):
    (tmp_path / name).unlink() if content is None else (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        plan(tmp_path, QUANTIFY + dataset(SAMPLES))


def test_each_test_time_is_a_bag_as_it_is(run, tmp_path):
    weeks = np.repeat(np.arange(10), [40] * 7 + [1, 15, 30])
    save(tmp_path, train=(frame := blobs(len(weeks)).assign(week=weeks).sample(frac=1, random_state=0)))
    results = run(
        f'{QUANTIFY}splits = 1\nprotocol = [{{ name = "groups", min_rows = 2 }}]\n' + dataset('time = "week"')
    )
    assert results.outcomes[0].prevalences("groups")[0][:, 1] == pytest.approx(frame.groupby("week").label.mean()[8:])
    assert results.outcomes[0].arrays()["sizes_0"].tolist() == [15, 30]
    assert results.manifest.sections[0].datasets[0].protocol("groups").bag_names == [["8", "9"]]


@pytest.mark.filterwarnings("ignore:bags are drawn from very few")
def test_protocols_draw_within_groups(tmp_path):
    frame = blobs(600).assign(site=lambda rows: np.where((rows.label == 1) & (rows.c > 2.5), 9, np.arange(600) % 3))
    save(tmp_path, train=frame)
    suite = QUANTIFY + dataset('aside = ["site"]') + 'protocol = [{ name = "%s", n_bags = 4, within = true }]'
    with pytest.warns(UserWarning, match="no bags are drawn within 'site' '9'"):
        _, bags = drawn(tmp_path, suite % "upp")
    assert [set(frame.site[bag]) for bag in bags] == [{site} for site in (0, 1, 2) for _ in range(4)]
    assert len({frame.label[bag].sum() for bag in bags}) > 8
    assert [set(frame.site[bag]) for bag in drawn(tmp_path, suite % "npp")[1]][-1] == {9}


@pytest.mark.parametrize("class_shift", ["false", "true"])
def test_covariate_bags_mix_two_groups_in_the_given_proportions(tmp_path, class_shift):
    save(tmp_path, train=(frame := blobs(900).assign(site=["x", "y", "z"] * 300)))
    keys = f'groups = ["x", ["y"]], mix = [0, 0.25, 1], bag_size = 200, n_bags = 60, class_shift = {class_shift}'
    suite = f'{QUANTIFY}protocol = [{{ name = "covariate", {keys} }}]\n' + dataset('aside = ["site"]')
    bags = drawn(tmp_path, suite)[1]
    counts = [[np.sum(frame.site[bag] == site) for site in "xyz"] for bag in bags]
    assert counts == [[200, 0, 0], [150, 50, 0], [0, 200, 0]] * 20
    assert (np.std([frame.label[bag].mean() for bag in bags]) > 0.2) == (class_shift == "true")


def test_covariate_bags_select_on_a_column(tmp_path):
    save(tmp_path, train=(frame := blobs(1000)))
    protocol = 'protocol = [{ name = "covariate", column = "a", cut = 0.8, mix = 1, n_bags = 9 }]\n'
    split, bags = drawn(tmp_path, QUANTIFY + protocol + dataset())
    assert set(np.concatenate(bags)) == set(frame.a[split.test_rows].nlargest(60).index)
    assert split.X_train.shape[1] == 3


@pytest.mark.parametrize("n_classes", [2, 7])
def test_quapy_upp_gives_quapys_bags(n_classes):
    quapy = pytest.importorskip("quapy")
    y = np.append(np.random.default_rng(0).integers(n_classes - 1, size=90), n_classes - 1)
    theirs = quapy.protocol.UPP(quapy.data.LabelledCollection(np.arange(91)[:, None], y), 25, 40, random_state=3)
    assert quapy_upp_bags(y, 25, 40, 3).tolist() == [rows[:, 0].tolist() for rows, _ in theirs()]


@pytest.mark.parametrize(
    ("keys", "protocol", "message"),
    [
        ("", 'name = "groups"', "Give the dataset a group or a time"),
        ("", 'name = "upp", within = true', "Give the dataset a group or a time"),
        ("", 'name = "groups", column = "a"', "name a coarser column"),
        ("", 'name = "upp", within = "a"', "rows of every class"),
        ("", 'name = "quapy-upp", within = "a"', "cannot draw within groups"),
        ("", 'name = "samples"', "needs samples and prevalences"),
        ("", 'name = "upp", datasets = ["trian"]', "Did you mean 'train'"),
        ("", 'name = "covariate", column = "a", mix = 2', "share from 0 to 1"),
        ("", 'name = "covariate", column = "a", cut = 0.99, class_shift = true', "no test row of class '0'"),
        ('group = "site"', 'name = "covariate", groups = ["x", "y"]', r'aside = \["site"\]|fewer than two values'),
    ],
)
def test_a_protocol_that_cannot_serve_is_refused(tmp_path, keys, protocol, message):
    save(tmp_path, train=blobs().assign(site=["x", "y", "z"] * 100))
    with pytest.raises(InputError, match=message):
        plan(tmp_path, f"{QUANTIFY}protocol = [{{ {protocol} }}]\n{dataset(keys)}")
