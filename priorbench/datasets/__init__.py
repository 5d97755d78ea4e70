"""The catalogue, users' own data, and the preprocessing that is fitted inside a training split."""

import lazy_loader

# __init__.pyi lists the names. Each loads on first use, so the command line gets READER_KEYS without importing pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
