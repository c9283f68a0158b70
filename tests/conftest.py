"""A bar that appears only on a slow machine would fail nbval, so the notebooks' kernels show none.

tqdm reads the variable when it is first imported. Importing it first keeps bars in the unit tests.
"""

import importlib
import os

os.environ.pop("TQDM_DISABLE", None)  # a worker of pytest-xdist inherits it
importlib.import_module("tqdm")
os.environ["TQDM_DISABLE"] = "1"
