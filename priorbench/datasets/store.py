import os
from dataclasses import replace
from pathlib import Path
from priorbench.datasets import newsgroups
from priorbench.datasets.catalogue import *
from priorbench.datasets.dataset import file_sha256
from priorbench.datasets.files import read_file
from priorbench.errors import *


class Store:
    def __init__(self, data_dir=None, offline=None, cache_dir=None):
        d = data_dir or os.environ.get("PRIORBENCH_DATA")
        self.data_dir = Path(d) if d else None

    def availability(self, name):
        if name not in CATALOGUE:
            raise InputError(f"unknown dataset {name!r}")
        e = CATALOGUE[name]
        if isinstance(e.origin, BuiltIn):
            return "built in"
        return "data folder" if self.data_dir and (self.data_dir / e.file).exists() else "unavailable"

    def load(self, name, *, documented=False):
        if self.availability(name) == "unavailable":
            raise DatasetUnavailable(f"{name} is not in the data folder")
        e = CATALOGUE[name]
        if isinstance(e.origin, BuiltIn):
            d = e.origin.make()
        else:
            p = self.data_dir / e.file
            d = (
                newsgroups.as_dataset(newsgroups.read_archive(p), e.origin.groups, file_sha256(p))
                if isinstance(e.origin, Newsgroups)
                else read_file(p)
            )
            d = replace(d, source=f"data folder: {e.file}")
        d = e.prepare(d) if e.prepare else d
        d = e.prepare_as_documented(d) if documented and e.prepare_as_documented else d
        return replace(d, name=name, citation=e.citation, caveat=CAVEATS.get(d.sha256, ""))
