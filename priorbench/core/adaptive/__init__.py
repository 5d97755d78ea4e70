"""Bayesian logistic regression that learns its own prior: sparse, dense or in between."""

from priorbench.core.adaptive.estimator import AdaptiveARDClassifier

__all__ = ["AdaptiveARDClassifier"]
