"""The kernels of classifiers that minimise the log-loss: logistic regression and boosted trees."""
