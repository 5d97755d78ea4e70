"""QuaPy-compatible quantifiers that estimate all the bags of a protocol in one call."""

import lazy_loader

# __init__.pyi lists the names. Each loads on first use, since importing QuaPy takes seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
