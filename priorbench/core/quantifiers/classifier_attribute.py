"""Lets `classifier` be both what QuaPy expects, the fitted classifier, and what scikit-learn does, the argument."""

from typing import Any


class ClassifierAttribute:
    """Reads as the fitted classifier after a fit. The argument stays in the instance's `__dict__`, unchanged."""

    def __get__(self, quantifier: Any, owner: type | None = None) -> Any:
        if quantifier is None:
            return None  # a dataclass takes this as the field's default
        state = vars(quantifier)
        is_fitted = "classifier_" in state and "_is_replaced" not in state and hasattr(state["classifier_"], "fit")
        return state["classifier_"] if is_fitted else state.get("classifier")

    def __set__(self, quantifier: Any, classifier: Any) -> None:
        state = vars(quantifier)
        state["classifier"] = classifier
        if "classifier_" in state:
            state["_is_replaced"] = True
