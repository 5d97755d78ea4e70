"""Fills the dataset cache for datasets and suites, by name."""

from collections.abc import Iterator, Sequence

from priorbench.common.wording import suggest
from priorbench.datasets import CATALOGUE, Store
from priorbench.errors import DatasetUnavailable, InputError
from priorbench.studies.suite_files import SUITES


def _needed(name: str) -> list[str | int]:
    """Catalogue names and OpenML ids."""
    if name in CATALOGUE:
        return [name]
    if name.isdecimal():
        return [int(name)]
    if name not in SUITES.titles() and not name.endswith(".toml"):
        raise InputError(f"Unknown dataset or suite '{name}'.{suggest(name, [*CATALOGUE, *SUITES.titles()])}")
    sources = [
        source
        for suite in SUITES.load(name)
        for source in suite.spec.dataset
        if not source.path and not source.synthetic
    ]
    return [source.openml or str(source.name) for source in sources if source.openml or source.name in CATALOGUE]


def fetch_all(names: Sequence[str], store: Store) -> Iterator[tuple[str, str | DatasetUnavailable]]:
    """Each dataset with where its copy is now, or why there is none."""
    for item in dict.fromkeys(item for name in names or CATALOGUE for item in _needed(name)):
        try:
            yield str(item), store.fetch(item) if isinstance(item, str) else store.load_openml(item).source
        except DatasetUnavailable as error:
            yield str(item), error
