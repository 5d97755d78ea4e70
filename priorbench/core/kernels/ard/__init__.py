"""ARDClassifier's kernels."""
