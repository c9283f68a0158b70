"""The cheap bootstrap for bagging, and the bootstrap via stability.

The public names are listed in ``__init__.pyi``. Each is imported on first use, so that a kernel
test never waits for cvxpy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
