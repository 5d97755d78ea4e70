"""The keys of a suite file that say how methods are tuned."""

from priorbench.suites.spec.base import Name, Spec


class TuningKeys(Spec):
    tune_by: Name = "mae"
