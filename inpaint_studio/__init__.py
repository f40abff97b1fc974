"""Remove text, date stamps, scratches and dust from photos with learned dictionaries."""

import lazy_loader

# Names load on first use, so that the window does not wait for numba. __init__.pyi lists them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
