"""Long simulations and benchmarks. `python -m paper.studies --help` runs them.

A study is a module here that defines

- ``cells(full)``: a list of dicts, each the settings of one independent piece of work;
- ``run(rng, **cell)``: that piece's rows, as a DataFrame;
- ``figures(table)``, optionally: a dict from file name to matplotlib figure;
- ``report(table)``, optionally: text to print.

Its table is ``paper/results/<module>.csv``: settings, results, seed and CPU seconds for each cell.
"""

from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "paper" / "results"


def committed(study: str) -> pd.DataFrame:
    """The committed full-scale table of a study."""
    return pd.read_csv(RESULTS / f"{study}.csv")
