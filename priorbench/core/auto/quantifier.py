"""AutoQuantifier: likelihoods blended on validation data, then the posterior median of a bag's prevalence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from priorbench.core.auto.blend import Blend
from priorbench.core.auto.posterior import PrevalencePosterior
from priorbench.core.quantifiers.base import SoftQuantifier
from priorbench.core.quantifiers.inputs import Posteriors
from priorbench.core.traits import Traits
from priorbench.errors import InputError
from priorbench.wording import name_classes


@dataclass(eq=False, repr=False)
class AutoQuantifier(SoftQuantifier):
    """Blends the classifier's posteriors with models fitted to them, as far as held-out rows show a gain.

    After `fit`, `weights_` holds each model's weight in the blend, and `choice_` says the same in words.
    """

    traits = Traits(offers=("intervals",))

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    random_state: Any = None

    def _fit_correction(self, validation: Posteriors, labels: np.ndarray) -> None:
        if len(self._classes) < 2:
            raise InputError(
                f"AutoQuantifier needs two classes or more, but has {name_classes(self._classes.tolist())}"
            )
        if absent := self._absent_classes(labels):
            raise InputError(f"AutoQuantifier needs validation rows of every class; add some of {name_classes(absent)}")
        source = self._label_prevalence if self._label_prevalence.all() else np.bincount(labels) / len(labels)
        self._blend = Blend(validation.posteriors, labels, source, self._generator())
        self._posterior = PrevalencePosterior(self._blend.class_sizes, source)
        self.weights_ = self._blend.weights
        used = sorted((name for name, weight in self.weights_.items() if weight), key=lambda name: -self.weights_[name])
        self.choice_ = " + ".join(f"{self.weights_[name]:.2g} {name}" for name in used) or "the prior alone"

    def _generator(self) -> np.random.Generator:
        if isinstance(self.random_state, np.random.Generator):
            return self.random_state
        # The seed only picks among validation rows, so None need not make two fits differ.
        try:
            return np.random.default_rng(check_random_state(self.random_state or 0).randint(2**31 - 1))
        except ValueError as error:
            raise InputError(f"random_state must be None, a seed or a generator, not {self.random_state!r}") from error

    def _prepare(self, pool: Posteriors) -> np.ndarray:
        return self._blend.likelihoods(pool.posteriors)

    def _estimate(self, state: np.ndarray, bags: np.ndarray) -> np.ndarray:
        return self._posterior.estimate(state, bags)

    def _estimates_and_variances(
        self, state: np.ndarray, posteriors: np.ndarray, bags: np.ndarray, repeats: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._posterior.estimate_and_variance(state, bags, repeats)
