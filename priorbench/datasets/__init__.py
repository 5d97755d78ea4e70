"""The catalogue, users' own data, and the preprocessing that is fitted inside a training split."""

from priorbench.datasets.catalogue import CATALOGUE, Entry
from priorbench.datasets.dataset import Dataset, drop_rare_classes, take_rows
from priorbench.datasets.files import read_file, read_like
from priorbench.datasets.formats.options import READER_KEYS, parse_reader_keys
from priorbench.datasets.memory import from_memory, memory_like
from priorbench.datasets.preprocessing import make_preprocessor
from priorbench.datasets.store import Store
from priorbench.datasets.synthetic import sparse_truth

__all__ = [
    "CATALOGUE",
    "READER_KEYS",
    "Dataset",
    "Entry",
    "Store",
    "drop_rare_classes",
    "from_memory",
    "make_preprocessor",
    "memory_like",
    "parse_reader_keys",
    "read_file",
    "read_like",
    "sparse_truth",
    "take_rows",
]
