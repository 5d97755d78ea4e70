"""A classifier that blends unlike learners, so that users need not choose or tune one."""

from priorbench.core.classifiers.stack.estimator import StackedClassifier

__all__ = ["StackedClassifier"]
