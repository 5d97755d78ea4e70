"""ARD logistic regression, as published."""

from priorbench.core.ard.estimator import ARDClassifier
from priorbench.core.ard.units import FeatureScaleWarning

__all__ = ["ARDClassifier", "FeatureScaleWarning"]
