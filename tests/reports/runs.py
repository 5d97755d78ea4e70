"""Run folders with given values, for testing what reports make of them."""

import hashlib
import subprocess

import numpy as np

from priorbench import load_results
from priorbench.common.atomic import write_atomically
from priorbench.results import (
    DatasetInfo,
    Manifest,
    MethodInfo,
    Record,
    RunFolder,
    Section,
    SplitDesign,
    TaskEntry,
)
from priorbench.results.record import encode_record
from priorbench.suites.spec.catalogue import QUANTIFIERS, MethodEntry

OUTPUTS = {"classification": ["predictions"], "quantification": ["estimates", "intervals"], "speed": ["timings"]}


def method_info(name, kind="quantification"):
    base, _, classifier = name.partition("+") if name.partition("+")[0] in QUANTIFIERS else (name, "", "")
    entry = QUANTIFIERS.get(base, MethodEntry("", ""))
    factors = entry.factors | ({"classifier": classifier or "logreg"} if kind == "quantification" else {})
    return MethodInfo(
        name=name,
        stem=base,
        entry=base,
        description=name,
        family=entry.family or base,
        factors=factors,
        in_name={"classifier": f"+{classifier}"} if classifier else {},
        variant=list(entry.factors),
        outputs=OUTPUTS[kind],
        is_own=name == "mine",
    )


def store(folder, tasks, *, kind="classification", layout=None, classes=("a", "b"), seed=0, environment=None, **more):
    """`tasks` maps (dataset, method) to one Record, or (Record, arrays), for each split.

    `classes` may be a dict by dataset. `more` has `unit` for the splits, and `tables` as in a suite file.
    """
    datasets, methods = (dict.fromkeys(names) for names in zip(*tasks, strict=True))
    design = SplitDesign(
        count=max(map(len, tasks.values())), overlap=0.3 / 0.7, identity=f"seed {seed}", unit=more.get("unit", "splits")
    )
    section = Section(
        name="suite",
        suite="suite",
        title="A suite",
        kind=kind,
        layout=layout or kind,
        leading_metric="mae" if kind == "quantification" else "accuracy",
        settings={
            "splits": max(map(len, tasks.values())),
            "seed": seed,
            "test_size": 0.3,
            "classifier": "logreg",
            "tables": more.get("tables", []),
        },
        datasets=[
            DatasetInfo(name=name, classes=list(classes[name] if isinstance(classes, dict) else classes), splits=design)
            for name in datasets
        ],
        methods=[method_info(name, kind) for name in methods],
    )
    run = RunFolder(folder)
    for (dataset, method), splits in tasks.items():
        for split, output in enumerate(splits):
            record, arrays = output if isinstance(output, tuple) else (output, {})
            key = hashlib.sha256(repr((dataset, method, split)).encode()).hexdigest()
            write_atomically(run.record_path(key), encode_record(record.model_copy(update={"key": key}), arrays))
            section.tasks.append(TaskEntry(dataset=dataset, method=method, split=split, key=key))
    run.write_manifest(Manifest(sections=[section], environment=environment or {}))
    return load_results(folder)


def scored(values, metric="accuracy"):
    return [Record(values={"holdout": {metric: value, "fit_seconds": 1.0}}) for value in values]


def bagged(noise, n_classes, rng, protocol="upp"):
    """A quantifier's output whose error grows with `noise`."""
    true = rng.dirichlet(np.ones(n_classes), 40)
    estimated = (1 - noise) * true + noise * rng.dirichlet(np.ones(n_classes), 40)
    error = float(np.abs(true - estimated).mean())
    metrics = dict.fromkeys(("mae", "mrae", "weight_mse", "median_weight_mse", "interval_width"), error)
    metrics |= {"coverage": 1 - noise, "bag_seconds": 1e-5 / noise, "fit_seconds": 1.0}
    arrays = {
        "true_0": true,
        "estimated_0": estimated,
        "sizes_0": np.full(40, 100),
        "train_prevalence": np.full(n_classes, 1 / n_classes),
    }
    return Record(values={protocol: metrics}), arrays


def table(results, name):
    """Row label -> heading -> cell."""
    found = next(one for one in results._report.tables if one.name.partition("_")[2] == name)
    return {row[0]: dict(zip(found.columns[1:], row[1:], strict=True)) for row in found.cells}


def typeset(folder, tables, *, engine="pdflatex", preamble=r"\documentclass{article}\usepackage{booktabs,graphicx}"):
    """TeX's log for a paper with these tables."""
    body = "\\clearpage\n".join(tables)
    (folder / "paper.tex").write_text(rf"{preamble}\begin{{document}}" + f"\n{body}\\end{{document}}", encoding="utf-8")
    done = subprocess.run([engine, "-halt-on-error", "paper.tex"], cwd=folder, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-1000:]
    return (folder / "paper.log").read_text(errors="replace")


def findings(results):
    return " ".join(finding for chapter in results._report.chapters for finding in chapter.findings)
