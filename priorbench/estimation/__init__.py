"""Class shares of unlabelled files, from a labelled one: the runner's parts, put together for one fit."""

import lazy_loader

# Lazily, since the command line imports this package for --help.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"model": ["ShareEstimator", "estimate"]})
