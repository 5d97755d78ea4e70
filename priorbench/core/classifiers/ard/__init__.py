"""ARD logistic regression, as published."""

from priorbench.core.classifiers.ard.estimator import ARDClassifier
from priorbench.core.classifiers.ard.units import FeatureScaleWarning

__all__ = ["ARDClassifier", "FeatureScaleWarning"]
