"""Estimators, quantifiers, protocols and errors. The only files that it touches are the kernels' cache."""
