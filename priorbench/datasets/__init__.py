"""The catalogue, users' own data, and the preprocessing that is fitted inside a training split."""

from priorbench.datasets.catalogue import CATALOGUE, Entry
from priorbench.datasets.dataset import Dataset, drop_rare_classes, take_rows
from priorbench.datasets.files import read_file, read_like
from priorbench.datasets.memory import from_memory
from priorbench.datasets.preprocessing import make_preprocessor
from priorbench.datasets.store import Store
from priorbench.datasets.synthetic import sparse_truth

__all__ = [
    "CATALOGUE",
    "Dataset",
    "Entry",
    "Store",
    "drop_rare_classes",
    "from_memory",
    "make_preprocessor",
    "read_file",
    "read_like",
    "sparse_truth",
    "take_rows",
]
