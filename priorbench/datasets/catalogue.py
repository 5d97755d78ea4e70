"""The datasets that have a name: what they are, whom to credit, and where a copy comes from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from types import MappingProxyType
from typing import Any

from priorbench.datasets import catalogue_steps as steps
from priorbench.datasets import real_bags, synthetic
from priorbench.datasets.catalogue_sizes import BINARY, ORDINAL
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.remote.origins import (
    UCI,
    Assembled,
    Delimited,
    Newsgroups,
    OpenML,
    Pinned,
    Remote,
    Reshaped,
    upstream,
)


@dataclass(frozen=True)
class BuiltIn:
    """The origin of a dataset that needs no download, because it is generated or comes with scikit-learn."""

    make: Callable[[], Dataset]


@dataclass(frozen=True)
class Entry:
    """A dataset of the catalogue. `name`, `description` and `citation` are for users; the rest is for `Store`.

    Parameters
    ----------
    name : str
        The name by which it is loaded.
    description : str
        What the data is, in one line.
    citation : str
        Whom to credit for the data.
    origin : BuiltIn or Remote
        How a copy is made or downloaded.
    file : str, default=""
        The name of its file in the data folder.
    shape : tuple of int, default=None
        The published numbers of rows and columns. A copy of another shape gets a caveat.
    prepare : callable, default=None
        A function from Dataset to Dataset that is applied on every load, for example to join classes.
    prepare_as_documented : callable, default=None
        A further such function, with the publication's preprocessing. It is applied with `documented=True`.
    keys : mapping, default={}
        Keyword arguments of `read_file` for its file.
    content : str, default=""
        The `content_hash` of the copy behind priorbench's figures, for an origin that publishes no checksum.
    """

    name: str
    description: str
    citation: str
    origin: BuiltIn | Remote
    file: str = ""
    shape: tuple[int, int] | None = None
    prepare: Callable[[Dataset], Dataset] | None = None
    prepare_as_documented: Callable[[Dataset], Dataset] | None = None
    keys: Mapping[str, Any] = field(default_factory=dict)
    content: str = ""


# Warnings about particular copies, by the SHA-256 of the file.
CAVEATS = {
    "6fd9efc3a2ffa2138535da007a3b1a6178de0dd54c5c733645221331dd25fc94": "This copy of colon is a reconstruction."
}

_CASTANO = "Castaño, González, Alonso and del Coz 2022"
_DIGITS = "Alpaydin and Kaynak"
_GUYON = "Guyon et al. 2003"
_LANG = "Lang 1995; split by Rennie"
_NEWS = "20news-bydate.tar.gz"
_WOLBERG = "Wolberg, Street and Mangasarian 1995"


def _bundled(name: str, description: str, citation: str, loader: str) -> Entry:
    return Entry(name, description, citation, BuiltIn(partial(steps.bundled, loader)))


def _openml(name: str, id: int, shape: tuple[int, int], description: str, citation: str, mirror: str = "") -> Entry:
    return Entry(name, description, citation, OpenML(upstream(f"{mirror or name}.arff"), id), f"{name}.csv.gz", shape)


def _mat(name: str, file: str, shape: tuple[int, int], description: str, citation: str) -> Entry:
    origin = Pinned(upstream(f"{file}.mat"))
    return Entry(name, description, f"{citation}; copy from scikit-feature", origin, f"{name}.mat", shape)


def _label_errors(name: str, title: str, classes: int, images_by: str) -> Entry:
    origin = Pinned(upstream(f"{name}_test_set_pyx.npy", f"{name}_test_set_original_labels.npy"))
    description = f"A network's posteriors on the {title} test set, {classes} classes"
    citation = f"Northcutt, Athalye and Mueller 2021; images by {images_by}"
    return Entry(name, description, citation, origin, f"{name}-posteriors.npz", (10_000, classes))


def _vgg(name: str, part: str, rows: int, description: str) -> Entry:
    origin = Pinned(upstream(f"demo_{part}_preds.txt.gz", f"demo_{part}_labels.txt.gz"))
    citation = "Alexandari, Kundaje and Shrikumar 2020; images by Krizhevsky"
    return Entry(name, description, citation, origin, f"{name}-posteriors.npz", (rows, 10))


def _uci(name: str, id: int, shape: tuple[int, int], classes: int, citation: str, content: str) -> Entry:
    published = partial(steps.as_quapy_prepared, last_columns=7 if name == "shuttle" else None)
    keys = {"categorical": ["children"]} if name == "nursery" else {}  # 1, 2, 3 and "more"
    description = f"QuaPy's UCI set, {classes} classes"
    file = f"uci-{name}.csv.gz"
    return Entry(
        f"uci-{name}",
        description,
        citation,
        UCI((), id),
        file,
        shape,
        prepare_as_documented=published,
        keys=keys,
        content=content,
    )


def _drifting(
    name: str, shape: tuple[int, int], about: str, citation: str, source: Remote, reshape: Any, **keys: Any
) -> Entry:
    """Make the entry of a dataset whose column `group` divides it into natural bags, such as weeks."""
    origin = Reshaped(source.files, source, reshape)
    return Entry(name, about, citation, origin, f"{name}.csv.gz", shape, keys={"aside": ["group"], **keys})


def _tweets(classes: int, subtasks: str, rows: int, description: str) -> Entry:
    origin = Assembled(
        upstream(*(f"twitter-2016{part}-{subtasks}.tsv" for part in real_bags.TWEET_PARTS)), real_bags.tweets
    )
    citation = "SemEval-2016 Task 4: Nakov, Ritter, Rosenthal, Sebastiani and Stoyanov, and their annotators"
    keys: dict[str, Any] = {"aside": ["part", "topic"], "text_column": "text"}
    if classes > 2:
        keys["order"] = ["-2", "-1", "0", "1", "2"]
    return Entry(f"tweets-{classes}", description, citation, origin, f"tweets-{classes}.csv.gz", (rows, 1), keys=keys)


def _genes_in_two(name: str, shape: tuple[int, int], citation: str) -> Entry:
    entry = _mat(name, name, shape, "Gene expression, discretised; its 9 classes joined into 2", citation)
    return replace(entry, prepare=steps.upper_classes_against_the_rest)


def _binary(name: str, rows: int, features: int) -> Entry:
    origin = Delimited(upstream("Datasets.zip"), member=f"Datasets/{name.replace('default-', 'default_')}.csv")
    citation = "Public data, as prepared by Castaño, Morán-Fernández, Alonso, Bolón-Canedo, Alonso-Betanzos and del Coz"
    keys = {"numeric": ["x1"]} if name == "default-credit" else {}  # it numbers the rows, but the publication kept it
    return Entry(
        f"binary-{name}", "Two classes", citation, origin, f"binary-{name}.csv.gz", (rows, features), keys=keys
    )


def _ordinal(name: str, rows: int, features: int, classes: int) -> Entry:
    origin = Delimited(upstream(f"{name}.csv"), separator=";", has_header=True)
    citation = f"Public data, as prepared by {_CASTANO}"
    file = f"ordinal-{name}.csv.gz"
    return Entry(f"ordinal-{name}", f"{classes} ordered classes", citation, origin, file, (rows, features))


def _grades(size: int) -> Entry:
    description = f"Generated: 5 ordered classes, in 10 draws of {size} training rows each"
    return Entry(f"ordinal-synthetic-{size}", description, _CASTANO, BuiltIn(partial(synthetic.five_grades, size)))


# Each row has the arguments of _uci: name, id, shape, number of classes, citation and content hash.
_UCI = (
    ("abalone", 1, (4177, 8), 28, "Nash et al. 1994", "9c7fdbed069c"),
    ("academic-success", 697, (4424, 36), 3, "Realinho et al. 2021", "0a5ae965235e"),
    ("chess", 23, (28056, 6), 18, "Bain and van Hoff", "8c2c2a113757"),
    ("cmc", 30, (1473, 9), 3, "Lim 1997", "7f4c61db4a13"),
    ("connect-4", 26, (67557, 42), 3, "Tromp 1995", "b5822cdc7ca2"),
    ("digits", 80, (5620, 64), 10, "Alpaydin and Kaynak", "e4fb6e4e5135"),
    ("dry-bean", 602, (13611, 16), 7, "Koklu and Ozkan 2020", "142f3be1c87a"),
    ("hand_digits", 81, (10992, 16), 10, "Alpaydin and Alimoglu", "09b9e5eadbee"),
    ("hcv", 503, (1385, 28), 4, "Kamal et al. 2019", "9d8a8b9f2984"),
    ("image_seg", 147, (2310, 19), 7, "Vision Group, UMass", "c673c76e8aef"),
    ("letter", 59, (20000, 16), 26, "Frey and Slate 1991", "4e3467100824"),
    ("mhr", 863, (1014, 6), 3, "Ahmed et al. 2020", "a90aebc5188f"),
    ("molecular", 69, (3190, 60), 3, "Towell, Noordewier, Shavlik", "5209111fdfe8"),
    ("nursery", 76, (12960, 8), 5, "Rajkovic, Bohanec, Zupan", "7dc6a2df96e5"),
    ("obesity", 544, (2111, 16), 7, "Palechor and de la Hoz 2019", "8b69a60f9ecd"),
    ("page_block", 78, (5473, 10), 5, "Malerba 1995", "dc3d6bc02585"),
    ("phishing", 379, (1353, 9), 3, "Abdelhamid et al. 2014", "10435a4a4f3a"),
    ("satellite", 146, (6435, 36), 6, "Srinivasan 1993", "41fc1e351945"),
    ("shuttle", 148, (58000, 9), 7, "Catlett (Statlog)", "4be2b891d5a4"),
    ("waveform-v1", 107, (5000, 21), 3, "Breiman et al. 1984", "592fa57150ac"),
    ("wine-quality", 186, (6497, 11), 7, "Cortez et al. 2009", "be9368dbdf18"),
    ("yeast", 110, (1484, 8), 10, "Horton and Nakai 1996", "c48c1ad37201"),
)
_ENTRIES = (
    Entry("digits-parity", "8×8 digits, odd against even", _DIGITS, BuiltIn(steps.digits_parity)),
    Entry(
        "newsgroups",
        "Posts of sci.med against comp.graphics, as TF-IDF of 1000 words",
        _LANG,
        Newsgroups(upstream(_NEWS), ("comp.graphics", "sci.med")),
        _NEWS,
        (1963, 1),
        steps.thousand_words,
        steps.vocabulary_from_all_rows,
    ),
    Entry(
        "madelon",
        "Artificial, non-linear, mostly noise features",
        _GUYON,
        OpenML((), 1485),
        "madelon.arff",
        (2600, 500),
    ),
    Entry(
        "arrhythmia",
        "Electrocardiograms, normal against the rest, with missing values",
        "Guvenir et al. 1997",
        OpenML(upstream("arrhythmia.arff"), 5),
        "arrhythmia.arff",
        (452, 279),
        steps.normal_against_the_rest,
        steps.medians_from_all_rows,
    ),
    Entry(
        "colon",
        "Gene expression, tumour against normal tissue",
        "Alon et al. 1999",
        OpenML((), 45087, cached_as=("openml-colon.arff",)),
        "colon.arff",
        (62, 2000),
        steps.tumour_as_class_one,
    ),
    Entry(
        "synthetic-300",
        "Generated: 300 features, 20 informative and 10 redundant",
        "scikit-learn's make_classification",
        BuiltIn(steps.synthetic_300),
    ),
    _bundled("digits", "8×8 digits, 10 classes", _DIGITS, "load_digits"),
    _bundled("breast-cancer", "Cell nuclei, malignant against benign", _WOLBERG, "load_breast_cancer"),
    _bundled("wine", "Chemistry of wines, 3 cultivars", "Forina et al.", "load_wine"),
    _bundled("iris", "Flower measurements, 3 species", "Fisher 1936", "load_iris"),
    _openml("letter", 6, (20_000, 16), "Printed capitals, 26 classes", "Frey and Slate 1991"),
    _openml("optdigits", 28, (5620, 64), "8×8 digits, the full set, 10 classes", _DIGITS),
    _openml("pendigits", 32, (10_992, 16), "Pen strokes of digits, 10 classes", "Alpaydin and Alimoglu"),
    _openml("segment", 36, (2310, 19), "Image regions, 7 classes", "Vision Group, University of Massachusetts"),
    _openml("spambase", 44, (4601, 57), "E-mail, spam against the rest", "Hopkins, Reeber, Forman and Suermondt"),
    _openml(
        "waveform", 60, (5000, 40), "Artificial waves with noise, 3 classes", "Breiman et al. 1984", "waveform-5000"
    ),
    _openml("yeast", 181, (1484, 8), "Protein sites, 10 classes, the smallest of 5 rows", "Horton and Nakai 1996"),
    _openml("satellite", 182, (6430, 36), "Landsat pixels, 6 kinds of ground", "Srinivasan 1993", "satimage"),
    _openml("abalone", 183, (4177, 8), "Shell rings, 28 classes, some of one row", "Nash et al. 1994"),
    _openml("wdbc", 1510, (569, 30), "OpenML's copy of breast-cancer", _WOLBERG),
    _mat("leukemia", "leukemia", (72, 7070), "Gene expression, discretised, 2 classes", "Golub et al. 1999"),
    _mat("prostate", "Prostate_GE", (102, 5966), "Gene expression, 2 classes", "Singh et al. 2002"),
    _mat("arcene", "arcene", (200, 10_000), "Mass spectra, cancer against normal", _GUYON),
    _mat("pcmac", "PCMAC", (1943, 3289), "Word counts of posts, PC against Mac", "Lang 1995"),
    _genes_in_two("lymphoma", (96, 4026), "Alizadeh et al. 2000"),
    _genes_in_two("nci9", (60, 9712), "Ross et al. 2000"),
    _drifting(
        "electricity",
        (45_312, 7),
        "Prices going up or down, by week",
        "Harries 1999",
        OpenML(upstream("electricity.arff"), 151),
        steps.with_weeks,
        drop=["date"],
    ),
    _drifting(
        "bike",
        (17_379, 12),
        "Hourly rentals in 4 bands, by month",
        "Fanaee-T and Gama 2013",
        UCI((), 275),
        steps.with_months_and_demand,
    ),
    _drifting(
        "arabic-sex",
        (8800, 26),
        "A speaker's sex, by spoken digit",
        "Bedda and Hammami; dos Reis, Maletzke, Silva and Batista 2018",
        Pinned(upstream("ArabicDigit.csv")),
        steps.with_digits_as_groups,
    ),
    _tweets(2, "BD", 17_639, "Tweets for or against their topic, as text, by topic"),
    _tweets(5, "CE", 30_632, "Tweets in 5 ordered classes of sentiment, as text, by topic"),
    Entry(
        "autopsy",
        "Verbal autopsies of adults, 35 causes of death, by site",
        "The Population Health Metrics Research Consortium (Murray et al. 2011); copy from doubletree",
        Assembled(upstream("X0.rda", "cause_ids.rda", "domain_ids.rda"), real_bags.autopsies),
        "autopsy.csv.gz",
        (7841, 168),
        keys={"aside": ["site"]},
    ),
    Entry(
        "mosquitoes",
        "Seven forests' scores for two species, in six recurring contexts",
        "AedesQuinx: dos Reis, Maletzke, Silva and Batista 2018",
        Assembled(upstream(*(f"AedesQuinx_{part}.csv" for part in real_bags.MOSQUITO_PARTS)), real_bags.mosquitoes),
        "mosquitoes.csv.gz",
        (24_000, 7),
        keys={"aside": ["part", "actual_context"]},
    ),
    *(_uci(*row) for row in _UCI),
    *(_binary(name, *sizes) for name, sizes in BINARY.items()),
    *(_ordinal(name, *sizes) for name, sizes in ORDINAL.items()),
    *map(_grades, synthetic.GRADE_SIZES),
    Entry("newsgroups-20", "Posts of all 20 groups, as text", _LANG, Newsgroups(upstream(_NEWS)), _NEWS, (18_846, 1)),
    _label_errors("cifar10", "CIFAR-10", 10, "Krizhevsky"),
    _label_errors("cifar100", "CIFAR-100", 100, "Krizhevsky"),
    _label_errors("mnist", "MNIST", 10, "LeCun et al."),
    _vgg("cifar10-vgg", "valid", 10_000, "A VGG network's posteriors on CIFAR-10 validation images"),
    _vgg("cifar10-vgg-shifted", "shifted_test", 1000, "The same network's posteriors on a label-shifted sample"),
)

CATALOGUE: Mapping[str, Entry] = MappingProxyType({entry.name: entry for entry in _ENTRIES})
