"""Least-squares curve fitting with no start values and honest uncertainties.

The public names are listed in __init__.pyi. Each loads its module when it is first used, so that a
program pays only for what it calls.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
