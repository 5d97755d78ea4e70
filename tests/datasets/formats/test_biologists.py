"""What sequencing pipelines and public archives export, and labels in a file of their own."""

import numpy as np
import pandas as pd
import pytest

import priorbench
from priorbench.datasets import read_file, read_like
from priorbench.errors import InputError
from tests.datasets.samples import notes

RNG = np.random.default_rng(0)
SAMPLES = [f"s{at}.bam" for at in range(20)]
TISSUES = ["tumour", "normal"] * 10
COUNTS = pd.DataFrame(RNG.poisson(60, (6, 20)), pd.Index([f"g{at}" for at in range(6)], name="Geneid"), SAMPLES)
COUNTS.iloc[0] += np.tile([25, 0], 10)
SHEET = pd.DataFrame({"sample": SAMPLES, "batch": np.arange(20) // 5, "tissue": TISSUES}).sample(frac=1, random_state=0)


def tsv(frame, **more):
    return frame.to_csv(sep="\t", lineterminator="\n", **more)


def assert_is_the_study(dataset):
    assert (dataset.feature_names, dataset.X.tolist()) == (tuple(COUNTS.index), COUNTS.T.to_numpy().tolist())
    assert [dataset.classes[code] for code in dataset.y] == TISSUES


@pytest.fixture
def joined(read, tmp_path):
    def read_both(labels, file="samples.csv", counts=None, **keys):
        (tmp_path / file).write_text(labels)
        text = counts or tsv(COUNTS.assign(Chr="chr1", Start=1, End=800, Strand="+", Length=800))
        return read(text, "counts.txt", **{"transpose": True, "labels_path": tmp_path / file} | keys)

    return read_both


@pytest.mark.parametrize("index", [True, False])
def test_a_sample_sheet_is_joined_by_name(joined, index):
    sheet = SHEET.to_csv(index=index) + "20," * index + "unused.bam,9,blood\n"
    assert_is_the_study(joined(sheet))
    assert_is_the_study(joined(sheet, counts=tsv(COUNTS.T), transpose=None, target="Tissue"))
    assert joined(sheet, aside="batch").aside["batch"].tolist() == (np.arange(20) // 5).tolist()


def test_genes_may_have_numbers_for_names(joined):
    dataset = joined(SHEET.to_csv(index=False), counts=tsv(COUNTS.set_axis([7157, 672, 1956, 675, 207, 4609])))
    assert dataset.feature_names[:2] == ("7157", "672")


def test_a_sample_that_the_sheet_lacks_is_named(joined):
    dataset = joined(SHEET.drop(3).to_csv(index=False))
    assert len(dataset.y) == 19
    assert "dropped 1 row that the sheet lacks: 's3.bam'" in notes(dataset)


@pytest.mark.parametrize(
    ("file", "labels"),
    [
        ("y.cls", "20 2 1\n# tumour normal\n" + "0 1 " * 10),
        ("y.cls", "20 2 1\n# normal tumour\n" + " ".join(TISSUES)),
        ("y.txt", "\n".join(["tissue", *TISSUES])),
    ],
)
def test_labels_in_the_order_of_the_samples(joined, file, labels):
    assert_is_the_study(joined(labels, file))


@pytest.mark.parametrize(
    ("file", "labels", "keys", "message"),
    [
        ("y.cls", "20 2 1\n# tumour normal\n" + "1 0 " * 10, {}, "programs differ"),
        ("y.cls", "20 2 1\n", {}, "three lines"),
        ("y.txt", "a\nb\n" * 9, {}, "18 labels for 20 samples"),
        ("y.csv", SHEET.to_csv(index=False).replace(".bam", ""), {}, "such as 's0.bam'.*Spell them alike"),
        ("y.csv", SHEET.to_csv(index=False), {"transpose": None}, "transpose=True"),
        ("y.csv", SHEET.to_csv(index=False) + "s1.bam,0,tumour\n", {}, "'s1.bam' more than once"),
        ("y.csv", SHEET.to_csv(index=False).replace("tissue", "g1"), {}, "has a column 'g1' too"),
    ],
    ids=range(7),
)
def test_labels_that_do_not_fit_are_refused(joined, file, labels, keys, message):
    with pytest.raises(InputError, match=message):
        joined(labels, file, **keys)


def test_a_new_file_does_not_inherit_the_sheet(joined, tmp_path):
    schema = joined(SHEET.to_csv(index=False)).schema
    counts, sheet = tmp_path / "counts.txt", tmp_path / "samples.csv"
    assert read_like(counts, schema).y is None
    assert read_like(counts, schema, labels_path=sheet).y.tolist() == [1, 0] * 10
    result = priorbench.estimate(counts, counts, classifier="logreg", transpose=True, labels_path=sheet)
    assert "tumour" in str(result)


def test_a_matrix_takes_a_list_of_labels_but_no_sheet(tmp_path):
    np.save(tmp_path / "X.npy", COUNTS.T)
    SHEET.sort_index()[["tissue"]].to_parquet(tmp_path / "y.parquet")
    SHEET.to_csv(tmp_path / "sheet.csv")
    assert read_file(tmp_path / "X.npy", labels_path=tmp_path / "y.parquet").y.tolist() == [1, 0] * 10
    with pytest.raises(InputError, match="no names to join"):
        read_file(tmp_path / "X.npy", labels_path=tmp_path / "sheet.csv")


@pytest.mark.parametrize("transpose", [None, True])
@pytest.mark.parametrize("table", [COUNTS, COUNTS.rename_axis("OTU").assign(taxonomy=["k__a", "k__b"] * 3)])
def test_samples_in_columns_without_labels_are_refused_as_such(read, table, transpose):
    with pytest.raises(InputError, match=r"samples are in columns, and no row holds their labels.*labels_path"):
        read(tsv(table), transpose=transpose)


@pytest.mark.parametrize("counters", [["__no_feature", "__ambiguous"], ["N_unmapped", "N_noFeature"]])
def test_an_aligners_counters_are_no_genes(joined, counters):
    table = pd.concat([COUNTS, 100 * COUNTS[:2].set_axis(counters)])
    dataset = joined(SHEET.to_csv(index=False), counts=tsv(table))
    assert_is_the_study(dataset)
    assert "counters, which are no genes" in notes(dataset)


def test_a_series_matrix_has_a_characteristic_as_its_target(read):
    traits = [[f"tissue: {tissue}", f"age: {30 + at}"][:: 1 if at % 3 else -1] for at, tissue in enumerate(TISSUES)]
    head = pd.DataFrame([SAMPLES, *zip(*traits, strict=True)], ["!Sample_title", *["!Sample_characteristics_ch1"] * 2])
    text = f'!Series_title\t"A study"\n\n{tsv(head, header=False)}!series_matrix_table_begin\n'
    text += tsv(COUNTS.rename_axis("ID_REF"), quoting=2) + "!series_matrix_table_end\n"
    assert_is_the_study(read(text, target="tissue"))
    assert read(text, target="tissue", transpose=True, aside="age").aside["age"].tolist() == list(range(30, 50))
    for damaged, message in [
        (text, "characteristics are 'age', 'tissue'"),
        (text[:-40], "cut short"),
        (text.replace("ID_REF", "ID"), "no row ID_REF"),
        (text.replace('"g1"', '"g1"\t5'), "'g1' has 21 values for 20"),
    ]:
        with pytest.raises(InputError, match=message):
            read(damaged)


@pytest.mark.parametrize("target", [None, "STATUS"])
def test_rows_of_comments_stand_above_the_true_header(read, target):
    rows = "".join(f"{40 + at % 7},{tissue}\n" for at, tissue in enumerate(TISSUES))
    dataset = read(f"#Age in years,Status\n#NUMBER,STRING\n#1,1\nAGE,STATUS\n{rows}", target=target)
    assert (dataset.feature_names, len(dataset.y)) == (("AGE",), 20)
    assert read(f"# a study\n# AGE,STATUS\n{rows}", target=target).fingerprint == dataset.fingerprint


def test_plinks_codes_for_no_phenotype(read):
    rows = "".join(f"F{at} I{at} 0 0 {[1, 2, 0, -9][at % 4]} {at % 3}\n" for at in range(24))
    dataset = read(f"FID IID PAT MAT PHENOTYPE rs1_A\n{rows}", "plink.raw", target="PHENOTYPE")
    assert (dataset.classes, len(dataset.y), dataset.feature_names) == (("1", "2"), 12, ("rs1_A",))


def test_tcgas_words_for_no_value(read):
    dataset = read("age,er\n50,Positive\n[Not Available],Negative\n61,[Not Available]\n47,[Not Evaluated]\n")
    assert (dataset.classes, np.isnan(dataset.X).ravel().tolist()) == (("Negative", "Positive"), [False, True])
