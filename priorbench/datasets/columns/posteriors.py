"""Ready-made posteriors: whether they are distributions, and which column is which class."""

from collections.abc import Callable, Sequence
from itertools import takewhile

import numpy as np

from priorbench.common.tolerances import FILE_SUM_TOLERANCE
from priorbench.common.wording import Doubt, counted, quoted, setting
from priorbench.datasets.columns.labels import Labels
from priorbench.datasets.formats.options import fold_name
from priorbench.errors import InputError


def _improper_rows(posteriors: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~(np.abs(posteriors.sum(axis=1) - 1) <= FILE_SUM_TOLERANCE) | (posteriors < 0).any(axis=1))


def check_distributions(posteriors: np.ndarray, where: Callable[[int], str]) -> None:
    bad = _improper_rows(posteriors)
    if len(bad):
        row = posteriors[bad[0]]
        raise InputError(
            f"{where(int(bad[0]))} of the posteriors is not a distribution: it sums to {row.sum():.4g}, and its least "
            f"value is {row.min():.4g}. Give one probability for each class and no other column; for logits, apply "
            "softmax."
        )


def hint_of_posteriors(X: object, n_classes: int) -> list[str]:
    if not isinstance(X, np.ndarray) or X.shape[1] < n_classes or any(len(_improper_rows(part)) for part in (X[:9], X)):
        return []
    advice = f"if they are a classifier's posteriors, set {setting('posteriors', True)}"
    return [Doubt(f"each row's numbers sum to 1, but they are used as features; {advice}")]


def match_classes(posteriors: np.ndarray, labels: Labels, headings: Sequence[str] = ()) -> tuple[Labels, list[int]]:
    """The labels with a class for every column, and the columns in the order of those classes."""
    width = posteriors.shape[1]
    notes = list(labels.notes)
    names = _from_headings(headings, labels.classes) or _by_position(posteriors, labels, notes)
    classes = _in_order(names)
    order = [names.index(name) for name in classes]
    codes = np.array([classes.index(label) for label in labels.classes], dtype=np.int64)[labels.codes]
    if len(labels.classes) < width:
        notes.append(f"no row has the class {quoted(name for name in classes if name not in labels.classes)}")
    accuracy = (posteriors.argmax(axis=1) == np.array(order)[codes]).mean()
    if accuracy < 1 / width:
        notes.append(f"the top column is the label in only {accuracy:.1%} of rows; check the order of the columns")
    return Labels(codes, tuple(classes), notes), order


def _in_order(classes: Sequence[str]) -> list[str]:
    """As scikit-learn's classes_ has them: numbers by value, and words by code point."""
    numbered = all(label.removeprefix("-").replace(".", "", 1).isdecimal() for label in classes)
    return sorted(classes, key=float) if numbered else sorted(classes)


def _shared_start(texts: Sequence[str]) -> int:
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))))


def _from_headings(headings: Sequence[str], classes: tuple[str, ...]) -> list[str]:
    """Headings such as `cat`, `p_cat` or `P(cat)` name their classes."""
    before = _shared_start(headings)
    after = _shared_start([name[::-1] for name in headings])
    for start in range(before + 1):
        for end in range(after + 1):
            names = [heading[start : len(heading) - end] for heading in headings]
            for form in (str, fold_name):
                label_of = {form(label): label for label in classes}
                found = [label_of.get(form(name), name) for name in names]
                if set(classes) <= set(found) and len(set(found)) == len(found):
                    return found
    return []


def _by_position(posteriors: np.ndarray, labels: Labels, notes: list[str]) -> list[str]:
    width = posteriors.shape[1]
    classes = labels.classes
    from_zero, from_one = ([str(first + k) for k in range(width)] for first in (0, 1))
    if set(classes) <= set(from_zero) and not (set(classes) <= set(from_one) and _count_from_one(posteriors, labels)):
        return from_zero
    if set(classes) <= set(from_one):
        notes.append("the labels are taken to count the posteriors' columns from 1")
        return from_one
    if len(classes) != width:
        raise InputError(
            f"the posteriors have {counted(width, 'column')}, but the labels are {quoted(classes)}. "
            f"Use the column numbers 0 to {width - 1} as labels."
        )
    notes.append(f"the posteriors' columns are taken to be the classes in sorted order: {quoted(_in_order(classes))}")
    return _in_order(classes)


def _count_from_one(posteriors: np.ndarray, labels: Labels) -> bool:
    """Where neither the first nor the last class occurs, only the posteriors can tell, and they must do so clearly."""
    numbers = np.array(labels.classes, dtype=int)[labels.codes]
    zero, one = ((posteriors.argmax(axis=1) == numbers - first).mean() for first in (0, 1))
    if max(zero, one) <= 1.5 * min(zero, one):
        raise InputError(
            f"the labels, {quoted(labels.classes)}, may count the {posteriors.shape[1]} columns of posteriors from 0 "
            f"or from 1: the accuracy would be {zero:.0%} or {one:.0%}. Save a table whose columns are named after "
            f"their classes, and set {setting('posteriors', True)}."
        )
    return bool(one > zero)
