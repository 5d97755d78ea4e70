"""The datasets that have a name: what they are, whom to credit, and where a copy comes from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType

from priorbench.datasets import catalogue_steps as steps
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.remote.origins import Newsgroups, OpenML, Pinned, Remote, upstream


@dataclass(frozen=True)
class BuiltIn:
    make: Callable[[], Dataset]


@dataclass(frozen=True)
class Entry:
    """A dataset of the catalogue. `name`, `description` and `citation` are public; the rest serves `Store`."""

    name: str
    description: str
    citation: str
    origin: BuiltIn | Remote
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
    Entry("newsgroups-20", "Posts of all 20 groups, as text", _LANG, Newsgroups(upstream(_NEWS)), _NEWS, (18_846, 1)),
    _label_errors("cifar10", "CIFAR-10", 10, "Krizhevsky"),
    _label_errors("cifar100", "CIFAR-100", 100, "Krizhevsky"),
    _label_errors("mnist", "MNIST", 10, "LeCun et al."),
    _vgg("cifar10-vgg", "valid", 10_000, "A VGG network's posteriors on CIFAR-10 validation images"),
    _vgg("cifar10-vgg-shifted", "shifted_test", 1000, "The same network's posteriors on a label-shifted sample"),
)

CATALOGUE: Mapping[str, Entry] = MappingProxyType({entry.name: entry for entry in _ENTRIES})
