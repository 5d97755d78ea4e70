"""The kernel of logistic regression."""
