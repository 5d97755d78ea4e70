"""The three parts of a case, each with its factors: a dataset, a protocol and a method.

A factor is anything that a suite can vary, such as the size of the training set, the size of a bag, a classifier or
a method's parameter. Its values are its levels. Names are built from factors, and never parsed.
"""

import json
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import Any, ClassVar, Literal

from pydantic import BaseModel

from priorbench.common.wording import listing
from priorbench.errors import InputError

Level = bool | int | float | str
CLASSIFIER = "classifier"
ORDER = "order"  # the output of a dataset whose classes run from the lowest to the highest
PLANTED = "planted"  # the source of a dataset whose labels are drawn from a real matrix
READY_MADE = "ready-made"  # the classifier of a dataset that holds posteriors


def as_level(value: Any) -> Level:
    """A factor's value as results.csv shows it."""
    if type(value) in (bool, int, float, str):
        return value
    return as_text(value) if callable(value) else json.dumps(value, ensure_ascii=False, default=as_text)


def as_text(value: Any) -> str:
    """A factor's value in a name. A function goes by its own name, since its repr holds an address."""
    return str(getattr(value, "__name__", value))


class Part(BaseModel):
    """A dataset, a protocol or a method, with one level of each of its factors."""

    name: str  # unique among its kind in a suite
    stem: str = ""  # the name without any factor
    factors: dict[str, Level] = {}
    in_name: dict[str, str] = {}  # the factors that set it apart from others, each as the name writes it
    swept: list[str] = []  # those of them that come from the suite's [sweep]
    outputs: list[str] = []  # what it contributes for measures to be computed from; see `Measure.needs`

    def model_post_init(self, context: Any) -> None:
        self.stem = self.stem or self.name

    def without(self, factors: Collection[str]) -> str:
        """The name without these factors, for a table in which they have rows or columns of their own."""
        if not self.in_name.keys() & set(factors):
            return self.name
        return self.spell(self.stem, {key: text for key, text in self.in_name.items() if key not in factors})

    @staticmethod
    def spell(stem: str, in_name: dict[str, str]) -> str:
        """The name of a part with this stem and these factors."""
        return f"{stem}[{','.join(in_name.values())}]" if in_name else stem


class ProtocolInfo(Part):
    """A source of bags on one dataset."""

    bag_names: list[list[str]] = []  # for each split, where the bags are groups, times or files
    is_timeline: bool = False  # its bags are the dataset's times, in order
    is_samples: bool = False  # its bags are sample files

    @staticmethod
    def spell(stem: str, in_name: dict[str, str]) -> str:
        return f"{stem}({', '.join(in_name.values())})" if in_name else stem


class MethodInfo(Part):
    """A classifier or a quantifier. Its stem is the column `base_method`."""

    description: str = ""
    entry: str = ""  # its name in the catalogue, or its import path
    family: str = ""  # the catalogue's method that it is, or is a variant of
    variant: list[str] = []  # the factors that its stem stands for, such as `calib` in emq-bcts
    is_own: bool = False  # the user brought it
    needs_order: bool = False

    @property
    def chosen_classifier(self) -> str:
        """Its classifier, if the method or the sweep names one. Empty if it has the suite's, or none."""
        return str(self.factors[CLASSIFIER]) if CLASSIFIER in self.in_name else ""

    @property
    def aliases(self) -> set[str]:
        """The names that select it: its own, that without the sweep, and that of its whole grid."""
        grid = self.in_name.keys() - {CLASSIFIER}
        return {self.name, self.without(self.swept), self.without(grid | set(self.swept))}

    def without(self, factors: Collection[str]) -> str:
        if not set(self.variant) & set(factors):
            return super().without(factors)
        return self.spell(self.family, {key: text for key, text in self.in_name.items() if key not in factors})

    @staticmethod
    def spell(stem: str, in_name: dict[str, str]) -> str:
        grid = {key: text for key, text in in_name.items() if key != CLASSIFIER}
        return Part.spell(stem + in_name.get(CLASSIFIER, ""), grid)

    def avoiding(self, taken: Collection[str]) -> "MethodInfo":
        """Itself, with `method__` before each of its factors whose name is `taken` by another column."""

        def renamed(mapping: dict[str, Any]) -> dict[str, Any]:
            return {f"method__{key}" if key in taken else key: value for key, value in mapping.items()}

        return self.model_copy(update={"factors": renamed(self.factors), "in_name": renamed(self.in_name)})


class SplitDesign(BaseModel):
    """What a splitter says of its splits. Two runs with one `identity` have the same splits."""

    count: int = 1
    overlap: float = 0.0  # test rows over training rows where splits share rows, and 0 where they are independent
    identity: str = ""
    description: str = ""  # for captions, such as "5 random splits"
    unit: Literal["splits", "bags"] = "splits"  # what tests are across by default; one fixed split has only its bags


class Copies(BaseModel):
    """The test rows that have an exact copy among the training rows, over all splits."""

    rows: int
    share: float
    matter: bool


class DatasetInfo(Part):
    """A dataset with one training set. Those with the same stem count as one dataset in tests."""

    OUTPUTS: ClassVar = ("true weights", ORDER)  # all that a dataset can have

    rows: int = 0
    features: int = 0
    classes: list[str] = []
    source: str = ""
    sha256: str = ""
    citation: str = ""
    caveat: str = ""
    notes: list[str] = []
    dropped_classes: list[str] = []
    splits: SplitDesign = SplitDesign()
    informative: int | None = None  # set when the true weights are known, and each split is a fresh draw
    warnings: list[str] = []  # of leaks other than copies
    copies: Copies | None = None
    protocols: list[ProtocolInfo] = []
    identity: dict[str, str] = {}  # hashes of its "data", "splits", "bags" and "scaling", which no machine changes

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        if ORDER not in self.outputs and _are_rising_numbers(self.classes):
            self.outputs = [*self.outputs, ORDER]

    def require_order(self, asker: str) -> None:
        """Raises InputError unless the classes have an order, which `asker` needs."""
        if self.classes and ORDER not in self.outputs:
            raise InputError(
                f"{asker} needs ordered classes, but those of {self.name} have no order: {listing(self.classes)}. "
                "List them from the lowest to the highest in the key `order` (--order a,b,c)."
            )

    def protocol(self, name: str) -> ProtocolInfo:
        """The protocol with this name. One that is no source of bags, such as `holdout`, has no factors."""
        return next((info for info in self.protocols if info.name == name), None) or ProtocolInfo(name=name)

    @property
    def timeline(self) -> ProtocolInfo | None:
        """The protocol whose bags are its times."""
        return next((info for info in self.protocols if info.is_timeline), None)


def _are_rising_numbers(names: list[str]) -> bool:
    try:
        return len(names) > 1 and all(low < high for low, high in pairwise(map(float, names)))
    except ValueError:
        return False


def leak_warnings(datasets: Iterable[DatasetInfo]) -> list[str]:
    """Warnings of leaks. In a sweep they are those of a dataset's last training set, which is the largest."""
    last = {info.stem: info for info in datasets}
    warnings = [f"Warning: in {name}, {warning}" for name, info in last.items() for warning in info.warnings]
    copied = [f"{name} ({one.copies.share:.0%})" for name, one in last.items() if one.copies and one.copies.matter]
    if copied:
        warnings.append(
            f"Warning: test rows have an exact copy among the training rows in {listing(copied)}, so a method that "
            "memorises rows scores too well. If they are the same cases, set keep_copies_together = true."
        )
    return warnings
