"""The datasets that have a name: what they are, whom to credit, and where a copy comes from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType

from priorbench.datasets import preparation
from priorbench.datasets.dataset import Dataset


@dataclass(frozen=True)
class BuiltIn:
    make: Callable[[], Dataset]


@dataclass(frozen=True)
class OpenML:
    id_or_name: int | str  # a name means its version 1


@dataclass(frozen=True)
class Newsgroups:
    groups: tuple[str, ...] = ()


@dataclass(frozen=True)
class Pinned:
    """One .mat file, or a file of posteriors and one of labels, at a fixed commit."""

    urls: tuple[str, ...]
    arrays_sha256: str  # of X as little-endian float32, then the labels as int64


@dataclass(frozen=True)
class Entry:
    """A dataset of the catalogue. `name`, `description` and `citation` are public; the rest serves `Store`."""

    name: str
    description: str
    citation: str
    origin: BuiltIn | OpenML | Newsgroups | Pinned
    file: str = ""  # its name in the data folder
    shape: tuple[int, int] | None = None
    prepare: Callable[[Dataset], Dataset] | None = None
    prepare_as_documented: Callable[[Dataset], Dataset] | None = None


# What a reader of the figures must know about a particular copy, by the file's SHA-256.
CAVEATS = {
    "6fd9efc3a2ffa2138535da007a3b1a6178de0dd54c5c733645221331dd25fc94": (
        "This copy of colon is a reconstruction from the raw intensities (a log, then z-scores per sample and per "
        "gene), chosen among ten preparations because it gives the published baseline figures on 19 test rows. "
        "It was not compared with OpenML's values."
    )
}

_ARRAYS_SHA256 = {
    "cifar10": "39bd1cadc8fd89cc885cea5cb45ac4aeb133066b15df1edea42ac089c0195795",
    "cifar10-vgg": "01dcdca573cdd81e923c219a354b4b2dd6f56d3261d0400b6efd395ec729a27e",
    "cifar10-vgg-shifted": "5ff004b9b2b0a2ddc6911b72e5d423c334ea2c16e5631aa4aad924d5bec66f2c",
    "cifar100": "ba7b00f256b2684fea3af47cbe8e7c08fe1b636c43457b05a1d9e1144b777dd4",
    "mnist": "3543e68271669abe5277b27c1b4c2986ed7d209d636ade6211a1db35bab20cd0",
    "arcene": "ac694eb794f3ca5bb0854ae2eb76e080ed79f0af22dd3ca4b0918de2b6912510",
    "leukemia": "098aa01eae5579b5b6e3da579dccffc09a426e8e676d3e869dd8fbfb4446ce09",
    "pcmac": "757481203098770cb80a0046e6342ae8fd35688ccce3f4a80398f9a9757271d4",
    "prostate": "4c7bbf09ba1106f51cc66dfa782e101489ae77c89443863f8b258a41a71aad40",
}

_GITHUB = "https://raw.githubusercontent.com"
_LABEL_ERRORS = f"{_GITHUB}/cleanlab/label-errors"
_LABEL_ERRORS_COMMIT = "6d5d6b31a13216290afc40e5c6319399c4d15c06"
_FLOAT16_COMMIT = "b1e4a9a46883dfd10c4c8cb09a741c671d05f95e"
_VGG_DEMO = f"{_GITHUB}/kundajelab/labelshiftexperiments/5524cb4674df1f8782fa5a12d1973c573b30a8e1/notebooks/demo"
_MAT_FOLDER = "fc542b7df16b39a674ceba6b82a98ee58df04d72/files/datasets"
_LEUKEMIA = "28e1f6a46fb2ad59d81269596b0d4c55b9335602/skfeature/data/leukemia.mat"

_DIGITS = "Alpaydin and Kaynak"
_GUYON = "Guyon et al. 2003"
_LANG = "Lang 1995; split by Rennie"
_WOLBERG = "Wolberg, Street and Mangasarian 1995"


def _bundled(name: str, description: str, citation: str, loader: str) -> Entry:
    return Entry(name, description, citation, BuiltIn(partial(preparation.bundled, loader)))


def _openml(name: str, openml_id: int, shape: tuple[int, int], description: str, citation: str) -> Entry:
    return Entry(name, description, citation, OpenML(openml_id), f"{name}.csv.gz", shape)


def _mat(name: str, path: str, shape: tuple[int, int], description: str, citation: str) -> Entry:
    origin = Pinned((f"{_GITHUB}/jundongl/scikit-feature/{path}",), _ARRAYS_SHA256[name])
    return Entry(name, description, f"{citation}; copy from scikit-feature", origin, f"{name}.mat", shape)


def _label_errors(name: str, title: str, classes: int, images_by: str, commit: str = _LABEL_ERRORS_COMMIT) -> Entry:
    urls = (
        f"{_LABEL_ERRORS}/{commit}/cross_validated_predicted_probabilities/{name}_test_set_pyx.npy",
        f"{_LABEL_ERRORS}/{_LABEL_ERRORS_COMMIT}/original_test_labels/{name}_test_set_original_labels.npy",
    )
    return Entry(
        name,
        f"A network's posteriors on the {title} test set, {classes} classes",
        f"Northcutt, Athalye and Mueller 2021; images by {images_by}",
        Pinned(urls, _ARRAYS_SHA256[name]),
        f"{name}-posteriors.npz",
        (10_000, classes),
    )


def _vgg(name: str, part: str, rows: int, description: str) -> Entry:
    urls = (f"{_VGG_DEMO}/demo_{part}_preds.txt.gz", f"{_VGG_DEMO}/demo_{part}_labels.txt.gz")
    citation = "Alexandari, Kundaje and Shrikumar 2020; images by Krizhevsky"
    return Entry(name, description, citation, Pinned(urls, _ARRAYS_SHA256[name]), f"{name}-posteriors.npz", (rows, 10))


_ENTRIES = (
    Entry("digits-parity", "8×8 digits, odd against even", _DIGITS, BuiltIn(preparation.digits_parity)),
    Entry(
        "newsgroups",
        "Posts of sci.med against comp.graphics, as TF-IDF of 1000 words",
        _LANG,
        Newsgroups(("comp.graphics", "sci.med")),
        "20news-bydate.tar.gz",
        (1963, 1),
        preparation.thousand_words,
        preparation.vocabulary_from_all_rows,
    ),
    Entry(
        "madelon", "Artificial, non-linear, mostly noise features", _GUYON, OpenML(1485), "madelon.arff", (2600, 500)
    ),
    Entry(
        "arrhythmia",
        "Electrocardiograms, normal against the rest, with missing values",
        "Guvenir et al. 1997",
        OpenML(5),
        "arrhythmia.arff",
        (452, 279),
        preparation.normal_against_the_rest,
        preparation.medians_from_all_rows,
    ),
    Entry(
        "colon",
        "Gene expression, tumour against normal tissue",
        "Alon et al. 1999",
        OpenML("colon"),
        "colon.arff",
        (62, 2000),
        preparation.tumour_as_class_one,
    ),
    Entry(
        "synthetic-300",
        "Generated: 300 features, 20 informative and 10 redundant",
        "scikit-learn's make_classification",
        BuiltIn(preparation.synthetic_300),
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
    _openml("waveform", 60, (5000, 40), "Artificial waves with noise, 3 classes", "Breiman et al. 1984"),
    _openml("yeast", 181, (1484, 8), "Protein sites, 10 classes, the smallest of 5 rows", "Horton and Nakai 1996"),
    _openml("satellite", 182, (6430, 36), "Landsat pixels, 6 kinds of ground", "Srinivasan 1993"),
    _openml("abalone", 183, (4177, 8), "Shell rings, 28 classes, some of one row", "Nash et al. 1994"),
    _openml("wdbc", 1510, (569, 30), "OpenML's copy of breast-cancer", _WOLBERG),
    _mat("leukemia", _LEUKEMIA, (72, 7070), "Gene expression, discretised, 2 classes", "Golub et al. 1999"),
    _mat("prostate", f"{_MAT_FOLDER}/Prostate_GE.mat", (102, 5966), "Gene expression, 2 classes", "Singh et al. 2002"),
    _mat("arcene", f"{_MAT_FOLDER}/arcene.mat", (200, 10_000), "Mass spectra, cancer against normal", _GUYON),
    _mat("pcmac", f"{_MAT_FOLDER}/PCMAC.mat", (1943, 3289), "Word counts of posts, PC against Mac", "Lang 1995"),
    Entry("newsgroups-20", "Posts of all 20 groups, as text", _LANG, Newsgroups(), "20news-bydate.tar.gz", (18_846, 1)),
    _label_errors("cifar10", "CIFAR-10", 10, "Krizhevsky"),
    _label_errors("cifar100", "CIFAR-100", 100, "Krizhevsky", _FLOAT16_COMMIT),
    _label_errors("mnist", "MNIST", 10, "LeCun et al."),
    _vgg("cifar10-vgg", "valid", 10_000, "A VGG network's posteriors on CIFAR-10 validation images"),
    _vgg("cifar10-vgg-shifted", "shifted_test", 1000, "The same network's posteriors on a label-shifted sample"),
)

CATALOGUE: Mapping[str, Entry] = MappingProxyType({entry.name: entry for entry in _ENTRIES})
