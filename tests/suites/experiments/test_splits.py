import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from priorbench.core.sampling.equal_rows import row_codes
from priorbench.datasets import READER_KEYS, from_memory
from priorbench.errors import InputError
from priorbench.suites.experiments.grouping import dealt, with_group_folds
from priorbench.suites.spec import schema
from tests.harness import numbers, run_suite, values, write_suite
from tests.suites.experiments.designs import CLASSIFY, QUANTIFY, blobs, dataset, plan, replicates, save, splits


def info_of(results):
    return results.manifest.sections[0].datasets[0]


def test_a_test_file_is_read_with_the_training_files_schema(run, tmp_path):
    train, test = blobs(apart=0.7), blobs(80, seed=1, apart=0.7)
    save(tmp_path, train=train, test=test[["label", "c", "a", "b"]])
    results = run(CLASSIFY + dataset('test_path = "test.csv"'))
    by_hand = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(train.drop(columns="label"), train.label)
    assert values(results, "accuracy").tolist() == [by_hand.score(test.drop(columns="label"), test.label)]
    assert info_of(results).splits.unit == "bags"
    given = {"data": train, "target": "label", "out": tmp_path / "memory"}
    for in_memory in (test, (test.drop(columns="label"), test.label.tolist())):
        again = run_suite(write_suite(tmp_path, CLASSIFY), test=in_memory, **given)
        assert values(again, "accuracy").tolist() == values(results, "accuracy").tolist()


def test_a_test_file_may_have_new_levels_gaps_and_dropped_classes(tmp_path):
    train = blobs(100).assign(colour=["red", "blue"] * 50)
    train.loc[0, "label"] = 7
    test = blobs(4).assign(colour=["green", "red", "blue", "red"], label=[0, 1, 7, 1], a=[0, np.nan, 1, 2])
    save(tmp_path, train=train, test=test)
    [split] = splits(tmp_path, CLASSIFY + dataset('test_path = "test.csv", min_class_size = 5'))
    assert split.y_test.tolist() == [0, 1, 1]
    assert split.X_test[:, 3:].tolist() == [[0, 0], [0, 1], [0, 1]]
    assert np.isfinite(split.X_test).all()


def test_posteriors_come_as_npy_or_csv(run, tmp_path):
    train, test = blobs(apart=0.7), blobs(seed=1, apart=0.7)
    model = LogisticRegression().fit(train[["a"]], train.label)
    for name, frame in (("train", train), ("test", test)):
        posteriors = model.predict_proba(frame[["a"]])
        np.save(tmp_path / f"{name}.npy", posteriors)
        save(tmp_path, **{name: pd.DataFrame(posteriors, columns=["p0", "p1"]).assign(label=frame.label)})
    np.save(tmp_path / "y.npy", train.label.to_numpy())
    test.label.to_csv(tmp_path / "y.txt", index=False)
    keys = 'path = "train.npy", labels_path = "y.npy", test_path = "test.npy", test_labels_path = "y.txt"'
    as_npy = numbers(run(f"{QUANTIFY}dataset = [{{ {keys}, posteriors = true }}]"))
    assert as_npy == pytest.approx(numbers(run(QUANTIFY + dataset('test_path = "test.csv", posteriors = true'))))
    assert as_npy["train", "cc", "app", 0, "accuracy"] == pytest.approx(model.score(test[["a"]], test.label), abs=0.02)


def test_replicates_with_noise_for_labels_score_as_a_coin_when_grouped(run, tmp_path):
    save(tmp_path, train=replicates())
    nearest = 'kind = "classification"\nmethod = [{ name = "knn", params = { n_neighbors = 1 } }]\n'
    with pytest.raises(InputError, match="'patient' determines the target"):
        run(nearest + dataset())
    leaking = run(nearest + dataset('aside = ["patient"]'))
    grouped = run(nearest + dataset('group = "patient"'), out=tmp_path / "grouped")
    assert values(leaking, "accuracy").mean() > 0.9
    assert 'group = "patient"' in (leaking.path / "report.md").read_text().replace("\\", "")
    assert values(grouped, "accuracy").mean() == pytest.approx(0.5, abs=0.1)
    assert (info_of(grouped).features, info_of(grouped).warnings) == (8, [])
    assert info_of(grouped).splits.overlap == pytest.approx(36 / 84)


def test_groups_may_be_an_array_in_python(tmp_path):
    frame = replicates(40)
    save(tmp_path, train=frame)
    data = from_memory(frame[list("abcdefgh")].to_numpy(), frame.label.to_numpy(), name="data")
    given = splits(tmp_path, CLASSIFY, own_data=[data], group=frame.patient.to_numpy())
    named = splits(tmp_path, CLASSIFY + dataset(), group="Patient")
    assert [one.test_rows.tolist() for one in given] == [one.test_rows.tolist() for one in named]


def test_a_feature_of_loaded_data_can_become_the_group(tmp_path):
    data = from_memory(replicates(40), "label", name="data", keep="patient")
    split = splits(tmp_path, CLASSIFY, own_data=[data], group="patient")[0]
    assert (split.X_train.shape[1], len(set(split.units))) == (8, 28)


def test_no_group_is_cut_by_a_split_a_fold_or_a_tuning_part(tmp_path):
    frame = replicates(60).assign(label=lambda rows: np.where(rows.patient.str[1:].astype(int) < 4, 2, rows.label))
    save(tmp_path, train=frame)
    for split in splits(tmp_path, QUANTIFY + dataset('group = "patient"')):
        patients, y = frame.patient.to_numpy()[split.train_rows], split.y_train
        assert set(patients).isdisjoint(frame.patient.to_numpy()[split.test_rows])
        assert set(split.y_test) == {0, 1, 2}
        own_folds = with_group_folds(LogisticRegressionCV(cv=3), y, split.units).cv
        for kept, held in [*split.folds(), *split.tuning_parts(), split.held_out(0.4, 1), *own_folds]:
            assert set(patients[kept]).isdisjoint(patients[held])
            assert set(y[kept]) == {0, 1, 2}
        assert sorted(np.concatenate([held for _, held in split.folds()])) == list(range(len(y)))


def test_no_fold_holds_all_of_a_class_where_that_can_be_helped():
    groups, y = np.array([0, 1, 1, 2, 3, 3]), np.array([2, 0, 2, 1, 0, 1])
    for order in itertools.permutations(range(4)):
        assert all(set(y[kept]) == {0, 1, 2} for kept, _ in dealt(np.array(order)[groups], y, 2))


def test_few_groups_give_only_the_splits_that_differ(tmp_path):
    save(tmp_path, train=blobs().assign(site=["x", "y", "z"] * 100))
    found = splits(tmp_path, CLASSIFY + "splits = 10\n" + dataset('group = "site"'))
    assert sorted(split.test_rows[0] for split in found) == [0, 1, 2]
    assert len(found[0].folds()) == 2


def test_more_splits_keep_the_earlier_grouped_ones(tmp_path):
    save(tmp_path, train=replicates(40))
    few, more = (plan(tmp_path, CLASSIFY + dataset(f'group = "patient", splits = {n}')).batches for n in (2, 4))
    for first, second in zip(few, more[:2], strict=True):
        assert first.tasks[0].key == second.tasks[0].key
        assert first.experiment.split.test_rows.tolist() == second.experiment.split.test_rows.tolist()


@pytest.mark.parametrize(
    "spell",
    [
        int,
        lambda day: (pd.Timestamp("2023-12-20") + pd.Timedelta(days=day)).strftime("%d.%m.%Y"),
        lambda day: f"2024-W{day + 1:02}",
    ],
)
def test_time_trains_on_the_earlier_rows(tmp_path, spell):
    days = np.random.default_rng(0).permutation(400) % 20
    save(tmp_path, train=blobs(400).assign(day=list(map(spell, days.tolist()))))
    found = splits(tmp_path, CLASSIFY + "splits = 3\n" + dataset('time = "day"'))
    for split, origin in zip(found, (14, 16, 18), strict=True):
        assert sorted(split.train_rows) == np.flatnonzero(days < origin).tolist()
        assert set(days[split.test_rows]) == {origin, origin + 1}
        assert split.X_train.shape[1] == 3
        kept, held = (days[split.train_rows[part]] for part in split.held_out(0.3, 0))
        assert kept.max() < held.min()


def test_time_with_groups_tests_only_on_new_groups(tmp_path):
    frame = replicates(100).assign(day=lambda rows: rows.patient.str[1:].astype(int) + rows.index % 3 * 4)
    save(tmp_path, train=frame)
    for split in splits(tmp_path, CLASSIFY + "splits = 2\n" + dataset('time = "day", group = "patient"')):
        assert set(frame.patient.iloc[split.train_rows]).isdisjoint(frame.patient.iloc[split.test_rows])
        assert frame.day.iloc[split.train_rows].max() < frame.day.iloc[split.test_rows].min()


def test_max_train_rows_moves_the_rest_to_the_test_rows(tmp_path):
    save(tmp_path, train=(frame := blobs(400)))
    for most, share in ((100, 100 / 400), (1000, 1.0 - 0.3)):
        split = splits(tmp_path, f"{CLASSIFY}literal_seed = true\nmax_train_rows = {most}\n{dataset()}")[0]
        train, test = train_test_split(np.arange(400), train_size=share, stratify=frame.label, random_state=0)
        assert (split.train_rows.tolist(), split.test_rows.tolist()) == (train.tolist(), test.tolist())


def test_copies_are_counted_and_can_be_kept_on_one_side(run, tmp_path):
    frame = blobs(100, apart=0)
    save(tmp_path, train=(frame := pd.concat([frame] * 3)))
    nearest = 'kind = "classification"\nmethod = [{ name = "knn", params = { n_neighbors = 1 } }]\n'
    leaking = run(f"{nearest}keep_copies_together = false\n{dataset()}")
    tested = [one.arrays()["test_rows"] for one in leaking.outcomes]
    copied = sum(np.sum(np.bincount(rows % 100)[rows % 100] < 3) for rows in tested)
    assert (info_of(leaking).copies.rows, info_of(leaking).copies.share) == (copied, copied / 450)
    assert values(leaking, "accuracy").mean() > 0.9
    assert "keep_copies_together = true" in (leaking.path / "report.md").read_text().replace("\\", "")
    for key in ("", "keep_copies_together = true\n"):
        apart = run(f"{nearest}{key}{dataset()}")
        assert (info_of(apart).copies.rows, info_of(apart).copies.matter) == (0, False)
        assert values(apart, "accuracy").mean() == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("keys", ["", 'group = "site"', 'test_path = "test.csv"'])
def test_by_default_no_fold_or_tuning_part_divides_copies(tmp_path, keys):
    frame = pd.concat([blobs(200), blobs(200)[:60], blobs(200)[:20]])
    if "site" in keys:
        frame = frame.assign(site=np.random.default_rng(0).integers(12, size=len(frame)))
    save(tmp_path, train=frame, test=blobs(200)[150:])
    for split in splits(tmp_path, CLASSIFY + dataset(keys)):
        codes = row_codes(split.dataset.X)
        for kept, held in [*split.folds(), *split.tuning_parts(), split.held_out(0.3, 0)]:
            assert not np.intersect1d(codes[split.train_rows[kept]], codes[split.train_rows[held]]).size
        assert sorted(np.concatenate([held for _, held in split.folds()])) == list(range(len(split.train_rows)))
        shared = np.intersect1d(codes[split.train_rows], codes[split.test_rows])
        assert len(shared) == (50 if "test" in keys else 0)  # a test file keeps all its rows


def test_a_caption_names_random_splits_once_where_only_some_datasets_have_copies(run, tmp_path):
    save(tmp_path, plain=blobs(200), copied=pd.concat([blobs(200), blobs(200)[:60]]))
    both = 'dataset = [{ path = "plain.csv", target = "label" }, { path = "copied.csv", target = "label" }]'
    caption = run(f"{CLASSIFY}splits = 3\n{both}").table("accuracy").caption
    assert caption == "Mean over 3 random splits."


def test_a_class_of_few_distinct_rows_stays_on_both_sides(tmp_path):
    rare = blobs(3, seed=1).assign(label=2)
    save(tmp_path, train=pd.concat([blobs(200), blobs(200)[:60], *[rare] * 6]))
    for split in splits(tmp_path, f"{CLASSIFY}splits = 12\n{dataset('keep_copies_together = true')}"):
        assert (np.sum(split.y_train == 2), np.sum(split.y_test == 2)) == (12, 6)


def test_only_the_copies_change_sides(tmp_path):
    save(tmp_path, train=pd.concat([blobs(200), blobs(200)[:10]]))
    plain = splits(tmp_path, f"{CLASSIFY}keep_copies_together = false\n{dataset()}")
    for before, after in zip(plain, splits(tmp_path, CLASSIFY + dataset()), strict=True):
        assert set(np.setxor1d(before.test_rows, after.test_rows) % 200) <= set(range(10))
        assert len(after.train_rows) + len(after.test_rows) == 210


def test_copies_that_a_split_may_cut_are_still_one_unit(tmp_path):
    save(tmp_path, train=pd.concat([blobs()] * 2))
    split = splits(tmp_path, QUANTIFY + dataset("keep_copies_together = false"))[0]
    assert np.bincount(split.units).max() == 2
    assert np.bincount(split.kept_whole).max() == 1


def test_copies_of_training_rows_leave_a_test_file(tmp_path):
    save(tmp_path, train=blobs(), test=pd.concat([blobs()[:30], blobs(20, seed=1)]))
    [split] = splits(tmp_path, CLASSIFY + dataset('test_path = "test.csv", keep_copies_together = true'))
    assert split.test_rows.tolist() == list(range(330, 350))


def test_rows_that_are_equal_by_chance_get_no_warning(tmp_path):
    save(tmp_path, train=blobs(600, apart=0.5).round().assign(age=np.arange(600) % 40 // 2))
    [info] = plan(tmp_path, CLASSIFY + dataset()).sections[0].datasets
    assert info.copies.rows > 100
    assert (info.copies.matter, info.warnings) == (False, [])


def test_a_suite_file_takes_every_key_of_the_reader():
    assert set(schema.ReaderKeys.model_fields) == set(READER_KEYS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dataset('groups = "site"'), "Did you mean 'group'"),
        ('group = "site"\n' + dataset(), r"'group' belongs in a \[\[dataset\]\]"),
        (dataset('group = "sight"'), "not a column"),
        (dataset('group = "kind"'), "Each class needs rows in two groups"),
        (dataset('time = "site"'), "order in time is unclear"),
        (dataset('time = "late"'), r"too few rows of class '1' \(0\) in the earliest"),
        (dataset('group = "site", test_path = "train.csv"'), r"share 3 values of 'site'.*aside"),
        (dataset('test_path = "train.csv", keep_copies_together = true'), "no test row is left"),
        ('dataset = [{ name = "iris", test_path = "train.csv" }]', "describes a file"),
    ],
)
def test_mistakes_show_before_any_work(tmp_path, text, message):
    frame = blobs().assign(site=["x", "y", "z"] * 100, kind=lambda rows: rows.label + 5, late=lambda rows: rows.label)
    save(tmp_path, train=frame)
    with pytest.raises(InputError, match=message):
        plan(tmp_path, CLASSIFY + text)


def test_quantifiers_need_the_labels_of_test_rows(tmp_path):
    save(tmp_path, train=blobs(), unlabelled=blobs().drop(columns="label"))
    with pytest.raises(InputError, match="no labels to test on"):
        plan(tmp_path, QUANTIFY + 'protocol = [{ name = "upp" }]\n' + dataset('test_path = "unlabelled.csv"'))
