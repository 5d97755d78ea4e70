"""Opens the pickles of earlier releases, which name modules that have since moved."""

import sys
from functools import partial
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_CORE = "priorbench.core."

# Where a module, with all below it, or one `module:name` now is. Paths are within the core, unless they have a colon.
MOVED = {
    "adaptive": "classifiers.adaptive",
    "ard": "classifiers.ard",
    "auto": "quantifiers.methods.auto",
    "bayesian_classifier": "classifiers.bayesian",
    "boosting": "classifiers.boosting",
    "calibration": "classifiers.calibration",
    "cumulative": "classifiers.cumulative",
    "elastic_net": "classifiers.elastic_net",
    "logistic": "classifiers.logistic",
    "precomputed": "classifiers.precomputed",
    "quantifiers.adjusted": "quantifiers.methods.adjusted",
    "quantifiers.bayesian_cc": "quantifiers.methods.bayesian_cc",
    "quantifiers.counting": "quantifiers.methods.counting",
    "quantifiers.emq": "quantifiers.methods.emq",
    "quantifiers.feature_cuts": "quantifiers.uncertainty.feature_cuts",
    "quantifiers.function": "quantifiers.methods.function",
    "quantifiers.inputs": "quantifiers.base.inputs",
    "quantifiers.intervals": "quantifiers.uncertainty.intervals",
    "quantifiers.kdey": "quantifiers.methods.kdey",
    "quantifiers.leip": "quantifiers.methods.leip",
    "quantifiers.linear_system": "quantifiers.methods.linear_system",
    "quantifiers.matching": "quantifiers.methods.matching",
    "quantifiers.matching.ordinal": "quantifiers.methods.ordinal.matching",
    "quantifiers.novelty": "quantifiers.uncertainty.novelty",
    "quantifiers.one_vs_all": "quantifiers.methods.one_vs_all",
    "quantifiers.ordinal_emq": "quantifiers.methods.ordinal.emq",
    "quantifiers.rlls": "quantifiers.methods.rlls",
    "quantifiers.shift": "quantifiers.uncertainty.shift",
    "quantifiers.sord": "quantifiers.methods.sord",
    "quantifiers.thresholds": "quantifiers.methods.thresholds",
    "stack": "classifiers.stack",
    "adaptive.model:Selection": "types:SimpleNamespace",
    "quantifiers.base:Decisions": "priorbench.core.quantifiers.base.kinds:Decisions",
    "quantifiers.base:Prepared": "priorbench.core.quantifiers.base.quantifier:Prepared",
    "quantifiers.features": "quantifiers.base.features",
    "quantifiers.features:MLPE": "priorbench:MLPE",
    "quantifiers.inputs:Pool": "priorbench.core.quantifiers.base.inputs:Posteriors",
}


def _new_module(old: str) -> str | None:
    path = max((path for path in MOVED if f"{old}.".startswith(f"{path}.")), key=len, default=None)
    return None if path is None else _CORE + MOVED[path] + old.removeprefix(path)


class _MovedModules:
    """The last finder of modules. It answers to an old path with a module that looks each name up in its new place."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_moved = name.startswith(_CORE) and _new_module(name.removeprefix(_CORE))
        return ModuleSpec(name, self, is_package=True) if is_moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__getattr__ = partial(moved_name, module.__name__)  # type: ignore[method-assign]


def moved_name(module: str, name: str) -> Any:
    """Return what an earlier release kept under this `name` in this `module`."""
    old = module.removeprefix(_CORE)
    moved = MOVED.get(f"{old}:{name}") or (_new_module(old) and f"{_new_module(old)}:{name}")
    if not moved or (name.startswith("__") and name != "__all__"):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return resolve_name(moved)


def install() -> None:
    """Let pickles find the old paths."""
    sys.meta_path.append(_MovedModules())


def upgraded_quantifier(state: dict[str, Any]) -> dict[str, Any]:
    """Return a stored quantifier's attributes in today's shape."""
    if "_label_prevalence" not in state:
        return state
    from priorbench.core.quantifiers.uncertainty.feature_cuts import LabelledFeatures
    from priorbench.core.sampling.units import find_copies

    state = {name: value for name, value in state.items() if name not in ("_rehearsals", "_shift_cells")}
    state["label_prevalence_"] = state.pop("_label_prevalence")
    skipped_fit = state.pop("_skipped_fit", False)
    fit = state.pop("_fit", None)
    known = state.pop("_known", None)
    state["_derived"] = None if fit is None else {}
    state["_training"] = None
    if skipped_fit is fit:
        state["_followed"] = known
    outputs = state.get("validation_posteriors_")
    if outputs is not None:
        is_fine = outputs.dtype.kind == "f"
        state["validation_units_"] = find_copies(outputs, state["validation_labels_"], are_posteriors=is_fine)
    if "_feature_cuts" in state:
        state["_features"] = object.__new__(LabelledFeatures)
        vars(state["_features"]).update(_cuts=state.pop("_feature_cuts"), _rows=None)
    return state
