"""Compiled benchmarks for methods that learn a prior: ARD logistic regression and quantifiers."""

import lazy_loader

__version__ = "0.1.0"

# __init__.pyi lists the names. Each loads on first use, so `--help` is instant and a classifier never loads QuaPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
