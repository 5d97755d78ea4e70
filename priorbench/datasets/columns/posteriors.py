"""Check that a user's posteriors are distributions, and work out which column belongs to which class."""

from collections.abc import Callable, Sequence

import numpy as np

from priorbench.common.tolerances import FILE_SUM_TOLERANCE
from priorbench.common.wording import GuessNote, counted, quoted, setting
from priorbench.datasets.columns.labels import Labels, places
from priorbench.datasets.formats.options import fold_name
from priorbench.errors import InputError


def _improper_rows(posteriors: np.ndarray) -> np.ndarray:
    sums_to_one = np.abs(posteriors.sum(axis=1) - 1) <= FILE_SUM_TOLERANCE
    has_negative = (posteriors < 0).any(axis=1)
    return np.flatnonzero(~sums_to_one | has_negative)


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
    """Return a note if the features look like posteriors, because every row is a distribution."""
    if not isinstance(X, np.ndarray) or X.shape[1] < n_classes:
        return []
    if len(_improper_rows(X[:9])) or len(_improper_rows(X)):  # the first rows usually save a pass over all of X
        return []
    advice = f"if they are a classifier's posteriors, set {setting('posteriors', True)}"
    return [GuessNote(f"each row's numbers sum to 1, but they are used as features; {advice}")]


def match_classes(
    posteriors: np.ndarray, labels: Labels, declared: Sequence[str], headings: Sequence[str] = ()
) -> tuple[Labels, list[int]]:
    """Give each column of the posteriors a class, from its heading or else from its position.

    `declared` is the order of the classes, if they have one.
    Return the labels, recoded to include any class that has a column but no row, and the column of each class.
    """
    width = posteriors.shape[1]
    notes = list(labels.notes)
    names = _from_headings(headings, labels.classes) or _by_position(posteriors, labels, declared, notes)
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
    """Sort class names as scikit-learn sorts `classes_`: numbers by value, and words by code point."""
    numbered = all(label.removeprefix("-").replace(".", "", 1).isdecimal() for label in classes)
    return sorted(classes, key=float) if numbered else sorted(classes)


def _shared_start(texts: Sequence[str]) -> int:
    """Return the length of the prefix that all the texts share."""
    length = 0
    for letters in zip(*texts, strict=False):
        if len(set(letters)) > 1:
            break
        length += 1
    return length


def _from_headings(headings: Sequence[str], classes: tuple[str, ...]) -> list[str]:
    """Return each column's class from headings such as `cat`, `p_cat` or `P(cat)`, or [] if they name none."""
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


def _by_position(posteriors: np.ndarray, labels: Labels, declared: Sequence[str], notes: list[str]) -> list[str]:
    """Return each column's class, taking the labels as column numbers, or else as sorted or in declared order."""
    width = posteriors.shape[1]
    classes = labels.classes
    from_zero = [str(k) for k in range(width)]
    from_one = [str(k + 1) for k in range(width)]
    fits_from_zero = set(classes) <= set(from_zero)
    fits_from_one = set(classes) <= set(from_one)
    if fits_from_zero and not (fits_from_one and _count_from_one(posteriors, labels)):
        return from_zero
    if fits_from_one:
        notes.append("the labels are taken to count the posteriors' columns from 1")
        return from_one
    if len(classes) != width:
        raise InputError(
            f"the posteriors have {counted(width, 'column')}, but the labels are {quoted(classes)}. "
            f"Use the column numbers 0 to {width - 1} as labels."
        )
    orders = {"sorted": places(_in_order(classes), classes), "declared": places(list(declared), classes)}
    predicted = posteriors.argmax(axis=1)
    complete = {kind: codes for kind, codes in orders.items() if sorted(codes) == list(range(width))}
    right = {kind: (codes[predicted] == labels.codes).sum() for kind, codes in complete.items()}
    kind = max(right, key=right.__getitem__)
    names = [classes[code] for code in orders[kind]]
    notes.append(f"the posteriors' columns are taken to be the classes in {kind} order: {quoted(names)}")
    return names


def _count_from_one(posteriors: np.ndarray, labels: Labels) -> bool:
    """Decide whether labels that fit both numberings count the columns from 1, and not from 0.

    The numbering with the higher accuracy wins. If the two accuracies are close, the user has to say.
    """
    numbers = np.array(labels.classes, dtype=int)[labels.codes]
    predicted = posteriors.argmax(axis=1)
    zero = (predicted == numbers).mean()
    one = (predicted == numbers - 1).mean()
    if max(zero, one) <= 1.5 * min(zero, one):
        raise InputError(
            f"the labels, {quoted(labels.classes)}, may count the {posteriors.shape[1]} columns of posteriors from 0 "
            f"or from 1: the accuracy would be {zero:.0%} or {one:.0%}. Save a table whose columns are named after "
            f"their classes, and set {setting('posteriors', True)}."
        )
    return bool(one > zero)
