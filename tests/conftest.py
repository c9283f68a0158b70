import os

import tqdm  # noqa: F401  (it reads the environment on import, so tests here still see bars)

# A bar that appears only on a slow machine would fail nbval, so the notebooks' kernels show none.
os.environ["TQDM_DISABLE"] = "1"
