"""Classifiers, quantifiers, protocols and error measures. Only the kernels' cache reads or writes files."""

from priorbench.core import releases

releases.install()
