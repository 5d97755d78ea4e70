"""Brings the manifest of an earlier format up to date. Records open as they are."""

import ast
import re
from collections.abc import Callable
from typing import Any

from priorbench.common.wording import counted
from priorbench.results.factors import CLASSIFIER, READY_MADE, as_level
from priorbench.results.manifest import Section
from priorbench.results.record import FORMAT_VERSION, Record

Json = dict[str, Any]

_LEADING_METRIC = {"classification": "accuracy", "quantification": "mae", "speed": "ours_seconds"}
_OUTPUTS = {"classification": ["predictions"], "quantification": ["estimates"], "speed": []}
_VARIANTS = dict.fromkeys(("ts", "bcts", "nbvs", "vs"), "calib") | {"smoothed": "variant"}
_WITHOUT_CLASSIFIER = ("mlpe", "hdx", "edx")
_NO_ARGUMENTS = ("name", "label", "classes")


def upgrade(manifest: Json, record_of: Callable[[str], Record | None]) -> Json:
    """The manifest in today's format. `record_of` gives the record with a key, if that is there and whole."""
    version = manifest["format_version"]
    if version < 2:
        for section in manifest["sections"]:
            _section_from_1(section)
    if version < 3:
        manifest["sections"] = [_section_from_2(section, record_of) for section in manifest["sections"]]
        manifest["outputs"] = dict.fromkeys(manifest["outputs"], "")
    return manifest | {"format_version": FORMAT_VERSION}


def _section_from_1(section: Json) -> None:
    """Format 1 knew only random splits, and kept factors in names."""
    settings = section["settings"]
    share = settings["test_size"]
    literal = "literal " if section["layout"] in ("documented", "speed") else ""
    section["leading_metric"] = _LEADING_METRIC[section["kind"]]
    if section["layout"] == "quantification":
        section["layout"] = "leip-against-emq"
    for dataset in section["datasets"]:
        is_drawn = dataset["informative"] is not None
        splitter = "leading rows" if is_drawn else f"random {share}"
        dataset["splits"] = {
            "count": settings["splits"],
            "overlap": 0 if is_drawn else share / (1 - share),
            "identity": f"{splitter}, {literal}seed {settings['seed']}",
            "description": counted(settings["splits"], "independent draw" if is_drawn else "random split"),
        }
    for method in section["methods"]:
        family, _, variant = method["base"].rpartition("-")
        factors = {_VARIANTS[variant]: variant} if variant in _VARIANTS else {}
        method["family"] = family if factors else method["base"]
        if method["classifier"]:
            factors[CLASSIFIER] = method["classifier"]
        method["stem"], grid = _parsed_name(method["name"], "[", "]")
        method["factors"] = factors | grid


def _parsed_name(name: str, opening: str, closing: str) -> tuple[str, Json]:
    """The stem and the factors of a name such as `l1[C=0.1]`."""
    stem, _, rest = name.partition(opening)
    if "=" not in rest or not rest.endswith(closing):
        return name, {}
    pairs = (pair.partition("=") for pair in re.split(r", ?(?=\w+=)", rest[:-1]))
    return stem, {key: _parsed_value(text) for key, _, text in pairs}


def _parsed_value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _section_from_2(section: Json, record_of: Callable[[str], Record | None]) -> Section:
    """Format 2 kept swept factors apart from the others, and the protocols' arguments in the records."""
    for method in section["methods"]:
        _method_from_2(method, section)
    for dataset in section["datasets"]:
        keys = (task["key"] for task in section["tasks"] if task["dataset"] == dataset["name"])
        records = (record for record in map(record_of, keys) if record and record.values)
        _dataset_from_2(dataset, section, next(records, Record()))
    upgraded = Section.model_validate(section)
    upgraded.separate_factor_names()
    return upgraded


def _method_from_2(method: Json, section: Json) -> None:
    factors = method["factors"]
    stem = method["stem"] or method["name"]
    is_swept = bool(method.get("point"))
    named_grid = _parsed_name((method["point"]["stem"] if is_swept else method["name"]).removeprefix(stem), "[", "]")[1]
    in_name = {key: f"{key}={factors[key]}" for key in named_grid if key in factors}
    if method["classifier"]:
        suffix = f"+{method['classifier']}"
        in_name[CLASSIFIER] = suffix if is_swept or stem.endswith(suffix) else ""
        stem = stem.removesuffix(suffix)
    elif section["kind"] == "quantification" and method["base"] not in _WITHOUT_CLASSIFIER:
        factors[CLASSIFIER] = _classifier_name(section["settings"].get(CLASSIFIER, "logreg"))
    method["factors"] = {key: as_level(value) for key, value in factors.items()}
    method["stem"] = stem
    method["in_name"] = in_name
    method["swept"] = [CLASSIFIER] if is_swept else []
    method["entry"] = method["base"]
    method["variant"] = [key for key in factors if key not in (*in_name, CLASSIFIER)] if stem == method["base"] else []
    method["is_own"] = ":" in method["base"] or not method["family"]
    method["outputs"] = _OUTPUTS[section["kind"]]


def _classifier_name(classifier: str | Json) -> str:
    if isinstance(classifier, str):
        return classifier
    return classifier.get("name") or classifier["import"].partition(":")[2].lower()


def _dataset_from_2(dataset: Json, section: Json, record: Record) -> None:
    point = dataset.get("point") or {"stem": dataset["name"], "values": {}}
    dataset["stem"] = point["stem"]
    dataset["factors"] = dict(point["values"])
    dataset["in_name"] = {key: f"{key}={value}" for key, value in point["values"].items()}
    dataset["swept"] = list(point["values"])
    dataset["outputs"] = [] if dataset["informative"] is None else ["true weights"]
    if section["kind"] != "quantification":
        return
    # No time went on the classifier only where the dataset held its posteriors.
    if any(values.get("classifier_seconds") == 0 for values in record.values.values()):
        dataset["factors"][CLASSIFIER] = READY_MADE
    dataset["protocols"] = [_protocol_from_2(name, dataset, section, record) for name in record.values]


def _protocol_from_2(name: str, dataset: Json, section: Json, record: Record) -> Json:
    stem, named = _parsed_name(name, "(", ")")
    of_methods = {key for method in section["methods"] for key in method["factors"]} - named.keys()
    stored = (
        record.factors[name] if record.factors else _listed_arguments(stem, named, len(dataset["classes"]), section)
    )
    spellings = re.split(r", (?=\w+=)", name.removeprefix(stem)[1:-1]) if named else []
    return {
        "name": name,
        "stem": stem,
        "factors": {
            key: as_level(value) for key, value in stored.items() if key not in of_methods and value is not None
        },
        "in_name": dict(zip(named, spellings, strict=True)),
        "swept": list(dataset.get("protocol_points", {}).get(name, {}).get("values", ())),
        "bag_names": dataset.get("bag_names", {}).get(name, []),
        "is_timeline": name == dataset.get("timeline"),
        "is_samples": name == dataset.get("sample_protocol"),
    }


def _listed_arguments(stem: str, named: Json, n_classes: int, section: Json) -> Json:
    """A protocol's arguments as the suite file gave them, since the records of format 1 have none."""
    arguments: Json = {"bag_size": 500}
    for table in section["settings"].get("protocols", ()):
        is_called_so = stem == (table.get("label") or table["name"])
        applies = table.get("classes", "any") in ("any", "two" if n_classes == 2 else "more")
        if is_called_so and applies and all(table.get(key, value) == value for key, value in named.items()):
            arguments |= {key: value for key, value in table.items() if key not in _NO_ARGUMENTS}
            break
    return arguments | named
