"""Find the columns that give the label away: copies of the target, finer labels, and the ids of groups."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from priorbench.common.wording import is_advising, quoted, setting
from priorbench.errors import InputError

Values: TypeAlias = np.ndarray | pd.Categorical

_CHANCE = 1e-4  # of taking any of a table's columns for a leak, when none has to do with the labels
_SLIPS = 0.025  # how often a finer label may disagree with the target, relative to chance
_MANY_VALUES = 20
_SLIPS_AMONG_MANY = 0.1  # a patient's diagnosis can change
_GLANCE = 2000  # rows


def copies_of_target(columns: Mapping[str, Values], y: np.ndarray, n_columns: int) -> list[str]:
    """Return the columns that have one value for each class, or that spell the target together, as one-hot columns.

    `n_columns` is the number that they were picked from, of which some could do so by chance.
    """
    sizes = np.bincount(y)
    if len(y) < 10 * len(sizes):
        return []
    copies = []
    indicators = {}
    of_one_class = np.flatnonzero(y == sizes.argmax())[:_GLANCE]
    for name, values in columns.items():
        some = values[of_one_class]
        if isinstance(some, np.ndarray) and np.fmax.reduce(some) > np.fmin.reduce(some):
            continue
        codes = pd.factorize(values)[0]
        if codes.max() >= len(sizes):
            continue
        counts = _counts(codes + 1, y)  # the first row counts the cells without a value
        filled = counts[1:] > 0
        is_pure = (filled.sum(axis=1) == 1).all()
        is_mostly_filled = counts[0].sum() <= len(y) / 2 and (filled.sum(axis=0) == 1).all()
        is_blank_for_one_class = len(counts) == len(sizes) and ((counts > 0).sum(axis=0) == 1).all()
        if _is_beyond_chance(codes, y, n_columns) or len(y) >= 10 * n_columns:
            if is_pure and (is_mostly_filled or is_blank_for_one_class):
                copies.append(name)
            elif len(filled) == 2:
                for row in counts[1:]:
                    if row.sum() == row.max() == sizes[row.argmax()]:
                        indicators[name] = row.argmax()
    is_one_hot = len(set(indicators.values())) >= max(2, len(sizes) - 1)
    return [*copies, *indicators] if is_one_hot else copies


def refuse_if_determined(
    columns: Mapping[str, Values], y: np.ndarray, aside: Iterable[np.ndarray], kept: set[str]
) -> None:
    """Raise InputError if rows with the same value in some column, other than the `kept` ones, share their label."""
    serial = [name for name, values in columns.items() if name not in kept and rises_with_classes(values, y)]
    if serial:
        raise InputError(
            f"the column {quoted(serial)} only rises or falls down a file that is sorted by class, as a serial number "
            f"does, so scores would be too good. Set {setting('drop', serial)}, or {setting('keep', serial)} if it is "
            "a measurement."
        )
    suspects = [name for name, values in columns.items() if name not in kept and _determines(values, y, len(columns))]
    if not suspects:
        return
    copies = pd.util.hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy()
    # Where the user has named a group with one label, each of its members' traits has one label too.
    groups = [values for values in aside if _agree(pd.factorize(values)[0], y, _SLIPS_AMONG_MANY)]
    # Rows that agree in two measurements are copies, however few the distinct ones are.
    n_distinct = len(np.unique(copies))
    has_copies = sum(_is_measured(one) and len(pd.unique(one)) >= 0.9 * n_distinct for one in columns.values()) > 1
    leaks = []
    for name in suspects:
        values = columns[name]
        units = groups or ([copies] if has_copies or len(pd.unique(values)) > _MANY_VALUES else [np.arange(len(y))])
        firsts = ~pd.DataFrame(dict(enumerate([*units, values]))).duplicated().to_numpy()
        if _determines(values[firsts], y[firsts], len(columns)):
            leaks.append(name)
    if leaks:
        in_readers = f" ({setting('aside', leaks[:1])} in read_file and from_memory)" if is_advising("python") else ""
        raise InputError(
            f"the column {quoted(leaks)} determines the target: rows that share a value in it share their label, so "
            f"scores would be too good. If it is a finer label, set {setting('drop', leaks)}. If it names a group, "
            f"such as a patient, set {setting('group', leaks[0])}{in_readers}. If new rows will have it too, "
            f"and it is a fair feature, set {setting('keep', leaks)}."
        )


def rises_with_classes(values: Values, y: np.ndarray) -> bool:
    """Return whether distinct whole numbers only rise or fall down a file in which each class's rows stand together."""
    if not isinstance(values, np.ndarray) or values[0] % 1 > 0 or not is_sorted(values[:_GLANCE]):
        return False
    is_present = ~np.isnan(values)
    values, y = values[is_present], y[is_present]
    by_chance = len(y) * (1 - ((np.bincount(y) / len(y)) ** 2).sum())
    is_by_class = 0 < int(np.count_nonzero(np.diff(y))) <= max(int(y.max()), float(by_chance) / 10)
    return is_by_class and is_sorted(values) and not (values % 1).any() and len(np.unique(values)) >= 0.9 * len(y)


def is_sorted(values: np.ndarray) -> bool:
    """Return whether the values nearly always rise, or nearly always fall, down the file."""
    rises, falls = np.count_nonzero(values[1:] > values[:-1]), np.count_nonzero(values[1:] < values[:-1])
    return bool(rises + falls >= 10 and abs(rises - falls) >= 0.9 * (rises + falls))


def follows_classes(counter: np.ndarray, y: np.ndarray) -> bool:
    """Return whether the classes lie unevenly along a row counter, as they do when the rows are sorted by class."""
    from scipy.stats import chi2_contingency

    fifths = counter.argsort().argsort() * 5 // len(y)
    counts = _counts(fifths, y)
    return bool(chi2_contingency(counts[:, counts.any(axis=0)]).pvalue < 0.05)


def _is_measured(values: Values) -> bool:
    return isinstance(values, np.ndarray) and bool((values[:_GLANCE] % 1 > 0).any())


def _determines(values: Values, y: np.ndarray, n_columns: int) -> bool:
    is_measured = _is_measured(values)
    if is_measured:
        blanks = np.isnan(values).astype(int)
        if blanks.any() and _agree(blanks, y, _SLIPS) and _is_beyond_chance(blanks, y, n_columns):
            return True  # it was measured for one class only
        ordered = np.sort(values[blanks == 0])
        if np.count_nonzero(ordered[1:] != ordered[:-1]) > len(y) / 2:
            return False
    codes, levels = pd.factorize(values, sort=True, use_na_sentinel=False)
    has_many_values = len(levels) > _MANY_VALUES
    slips = _SLIPS_AMONG_MANY if has_many_values else _SLIPS
    if not _agree(codes, y, slips) or not _is_beyond_chance(codes, y, n_columns):
        return False
    changes = np.count_nonzero(np.diff(_counts(codes, y).argmax(axis=1)))
    if not isinstance(values, np.ndarray) or changes >= max(len(levels) / 5, y.max() + 1):
        return True
    # Each class has its own stretch of the numbers, as when a measurement separates them. Codes do so too, but they
    # are whole, and are few, or consecutive, or stand together in the file.
    are_consecutive = np.ptp(levels) == len(levels) - 1
    stand_together = np.count_nonzero(np.diff(codes)) < min(len(levels), len(y) / 2)
    are_codes = bool(are_consecutive or stand_together) if has_many_values else not _has_tails(_counts(codes, y))
    return not is_measured and are_codes and _agree(codes, y, _SLIPS)


def _has_tails(counts: np.ndarray) -> bool:
    """Return whether the classes have several values each, of which the lowest and highest are rare, as if measured."""
    seen = [column[column > 0] for column in counts.T if column.any()]
    at_ends = sum(sizes[0] + sizes[-1] for sizes in seen)
    return len(counts) >= 4 * len(seen) and at_ends <= 0.75 * sum(2 * sizes.mean() for sizes in seen)


def _counts(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Count the rows of each code and class."""
    n_classes = y.max() + 1
    return np.bincount(codes * n_classes + y, minlength=(codes.max() + 1) * n_classes).reshape(-1, n_classes)


def _agree(codes: np.ndarray, y: np.ndarray, slips: float) -> bool:
    """Return whether rows with one code differ in their labels at most `slips` times as often as any two rows do."""
    counts = _counts(codes, y)
    sizes = counts.sum(axis=1)
    differing = (sizes - (counts**2).sum(axis=1) / sizes.clip(1)).sum()
    by_chance = (len(y) - len(sizes)) * (1 - ((np.bincount(y) / len(y)) ** 2).sum())
    return bool(by_chance > 0 and differing <= slips * by_chance)


def _is_beyond_chance(codes: np.ndarray, y: np.ndarray, n_columns: int) -> bool:
    """Return whether so many rows repeat an earlier row's code that their labels would hardly all agree by luck."""
    repeats = pd.Series(codes).duplicated().to_numpy()
    log_shares = np.log(np.bincount(y).clip(1) / len(y))
    return bool(log_shares[y[repeats]].sum() < np.log(_CHANCE / n_columns))
