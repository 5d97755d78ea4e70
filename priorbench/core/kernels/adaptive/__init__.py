"""AdaptiveARDClassifier's kernels."""
