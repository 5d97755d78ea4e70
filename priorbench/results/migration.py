"""Brings an earlier format's manifest up to date. Records open as they are."""

from typing import Any

from priorbench.common.wording import counted

_LEADING_METRIC = {"classification": "accuracy", "quantification": "mae", "speed": "ours_seconds"}
_VARIANTS = dict.fromkeys(("ts", "bcts", "nbvs", "vs"), "calib") | {"smoothed": "variant"}


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format_version"] == 1:
        for section in manifest["sections"]:
            _section_from_1(section)
    return manifest | {"format_version": 2}


def _section_from_1(section: dict[str, Any]) -> None:
    """Format 1 knew only random splits, and kept factors in names and notes."""
    settings = section["settings"]
    share = settings["test_size"]
    seed = settings["seed"]
    literal = section["layout"] in ("documented", "speed")
    section["leading_metric"] = _LEADING_METRIC[section["kind"]]
    if section["layout"] == "quantification":
        section["layout"] = "leip-against-emq"
    for dataset in section["datasets"]:
        is_drawn = dataset["informative"] is not None
        dataset["splits"] = {
            "count": settings["splits"],
            "overlap": 0 if is_drawn else share / (1 - share),
            "identity": f"{'leading rows' if is_drawn else f'random {share}'}, {'literal ' * literal}seed {seed}",
            "description": counted(settings["splits"], "independent draw" if is_drawn else "random split"),
        }
    for method in section["methods"]:
        family, _, variant = method["base"].rpartition("-")
        factors = {_VARIANTS[variant]: variant} if variant in _VARIANTS else {}
        method["family"] = family if factors else method["base"]
        method["factors"] = factors | ({"classifier": method["classifier"]} if method["classifier"] else {})
