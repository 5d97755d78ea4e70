"""How often `estimate`'s intervals miss, and sound bags are unconfirmed, on rows that need not be independent.

    python -m tests.estimation.simulation [--sets 40] [--out runs/simulation.jsonl]

Each labelled set is fitted once, under the defaults, and estimates ten new files. Five have 480 new rows with random
shares. The other five also hold the labelled rows, and more rows of the labelled units. A finished set is a line of the
output, so the command resumes where it stopped; delete that file after a change to the code.
"""

import argparse
import json
import zlib
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from priorbench import ShareEstimator
from priorbench.errors import InputError

FEATURES = ("numbers", "one coarse column", "documents", "embeddings")
ROWS = {"independent": 1, "copied": 5, "grouped": 8}  # the rows of a unit
SIZES = (100, 300, 3000)
BAGS = 5
BAG_SIZE = 480
TRAITS = 8
WORDS = np.array([f"w{at}" for at in range(120)])


class World:
    """Two to four classes, which differ in a few hidden traits. Half of a trait's variance is shared within a group."""

    def __init__(self, features, rows, seed):
        self.features = features
        self.rows = rows
        self.rng = np.random.default_rng([zlib.crc32(f"{features} {rows}".encode()), seed])
        self.n_classes = 2 + seed % 3
        self.is_mixed = rows == "grouped" and seed % 2 == 1  # a group may then hold several classes
        self.loadings = self.rng.normal(size=(TRAITS, len(WORDS)))
        self.n_units = 0

    def units(self, labels):
        """New units of these classes, each with a name and the traits that its rows share."""
        names = self.n_units + np.arange(len(labels))
        self.n_units += len(labels)
        return names, labels, self.rng.normal(size=(len(labels), TRAITS))

    def table(self, units, shares, each):
        """`each` rows of every unit."""
        names, labels, shared = (part.repeat(each if self.rows == "grouped" else 1, axis=0) for part in units)
        if self.is_mixed:
            others = self.rng.choice(self.n_classes, len(labels), p=shares)
            labels = np.where(self.rng.random(len(labels)) < 0.5, labels, others)
        traits = 2.2 * np.eye(TRAITS)[labels] + (shared + self.rng.normal(size=shared.shape)) / 2**0.5
        table = self._columns(traits, shared).assign(unit=names, label=np.array(list("abcd"))[labels])
        return table.loc[table.index.repeat(each)] if self.rows == "copied" else table

    def _columns(self, traits, shared):
        if self.features == "numbers":
            columns = np.column_stack([traits[:, :4], np.exp(traits[:, 4]), 50 + 10 * shared[:, 5]])
            return pd.DataFrame(columns.round(3)).add_prefix("x")
        if self.features == "one coarse column":
            return pd.DataFrame({"guess": np.array(list("pqrs"))[traits[:, : self.n_classes].argmax(axis=1)]})
        if self.features == "embeddings":
            vectors = traits @ self.loadings[:, :32] + self.rng.normal(size=(len(traits), 32))
            return pd.DataFrame(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).add_prefix("e")
        chances = softmax(0.5 * traits @ self.loadings - np.log(10 + np.arange(len(WORDS))), axis=1).cumsum(axis=1)
        draws = self.rng.random((len(traits), 16))
        texts = [" ".join(WORDS[own.searchsorted(at)]) for own, at in zip(chances, draws, strict=True)]
        return pd.DataFrame({"text": texts})


def one_set(features, rows, size, seed):
    """The counts for one labelled set: first for its files without the labelled rows, and then for those with them."""
    world = World(features, rows, 1000 * size + seed)
    each = ROWS[rows]
    even = np.full(world.n_classes, 1 / world.n_classes)
    units = world.units(np.arange(size // each) % world.n_classes)
    labelled = world.table(units, even, each)
    # Nothing in one coarse column shows a copy, so there the file must name its units.
    group = "unit" if rows == "grouped" or (rows == "copied" and features == "one coarse column") else None
    hidden = [] if group else ["unit"]
    files = {}
    for at in range(BAGS):
        shares = world.rng.dirichlet(np.ones(world.n_classes))
        new = world.table(world.units(world.rng.choice(world.n_classes, BAG_SIZE // each, p=shares)), shares, each)
        some = world.rng.permutation(len(units[0]))[:12]
        if rows == "grouped":
            more = world.table([part[some] for part in units], even, each)
        else:
            more = labelled[labelled.unit.isin(some) & (rows == "copied")]
        files[f"without {at}"] = new
        files[f"with {at}"] = pd.concat([new, labelled, more]).sample(frac=1, random_state=at)
    try:
        model = ShareEstimator(labelled.drop(columns=hidden), target="label", group=group)
    except InputError as error:
        return [{"refused": 1, "reason": str(error)}] * 2
    found = model.apply({name: table.drop(columns=[*hidden, "label"]) for name, table in files.items()})
    assert not found.failures
    truths = [table.label.value_counts(normalize=True).reindex(model.classes, fill_value=0) for table in files.values()]
    pairs = list(zip(found.bags, truths, strict=True))
    return [_counts(pairs[0::2]) | {"method": model.method}, _counts(pairs[1::2]) | {"method": model.method}]


def _counts(pairs):
    true = np.array([truth for _, truth in pairs])
    low, high = np.array([bag.bounds for bag, _ in pairs]).transpose(2, 0, 1)
    return {
        "refused": 0,
        "bags": len(pairs),
        "unconfirmed": sum(bag.basis == "unconfirmed" for bag, _ in pairs),
        "shares": true.size,
        "intervals": int(np.isfinite(low).sum()),
        "missed": int(((true < low - 1e-9) | (true > high + 1e-9)).sum()),
        "width": float(np.nansum(high - low)),
        "error": float(np.abs(np.array([bag.shares for bag, _ in pairs]) - true).sum()),
    }


def cells(lines):
    """The sums of each cell, with its percentages."""
    flat = [
        {"features": line["features"], "rows": line["rows"], "size": line["size"], "file": file, "sets": 1} | counts
        for line in lines
        for file, counts in zip(("without", "with"), line["counts"], strict=True)
    ]
    sums = pd.DataFrame(flat).groupby(["features", "rows", "size", "file"], sort=False).sum(numeric_only=True)
    return sums.assign(miss=100 * sums.missed / sums.intervals, alarm=100 * sums.unconfirmed / sums.bags)


def markdown(sums):
    columns = list(product(SIZES, ("without", "with")))
    lines = [["features", "rows", *(f"{size}, {file}" for size, file in columns)], ["---"] * 2 + ["--:"] * 6]
    for features, rows in product(FEATURES, ROWS):
        own = sums.reindex([(features, rows, *column) for column in columns])
        lines.append([features, rows, *(f"{cell.miss:.0f} / {cell.alarm:.0f}" for cell in own.itertuples())])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sets", type=int, default=40, help="labelled sets a cell")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, choices=SIZES)
    parser.add_argument("--out", type=Path, default=Path("runs/simulation.jsonl"))
    options = parser.parse_args()
    options.out.parent.mkdir(parents=True, exist_ok=True)
    options.out.touch()
    lines = [json.loads(text) for text in options.out.read_text().splitlines()]
    for seed, size, features, rows in product(range(options.sets), options.sizes, FEATURES, ROWS):
        key = {"features": features, "rows": rows, "size": size, "seed": seed}
        if not any(key.items() <= line.items() for line in lines):
            lines.append(key | {"counts": one_set(**key)})
            with options.out.open("a") as stream:
                stream.write(json.dumps(lines[-1]) + "\n")
    sums = cells(lines)
    print("Intervals that miss / sound bags that are unconfirmed, in percent\n")
    print(markdown(sums))
    total = sums.sum()
    print(f"\nThe fit was refused for {total.refused / 2:.0f} of {total.sets / 2:.0f} labelled sets.")
    print(f"{total.intervals / total.shares:.1%} of the other sets' shares got an interval.")


if __name__ == "__main__":
    main()
