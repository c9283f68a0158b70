"""The runner resumes, and the committed tables are those that today's studies describe."""

from types import SimpleNamespace

import pandas as pd
import pytest

from paper.studies import __main__ as runner
from paper.studies import committed


@pytest.mark.parametrize("name", runner.all_studies())
def test_the_committed_table_holds_exactly_the_full_study(name):
    seeds = {runner.seed_of(name, cell) for cell in runner.load(name).cells(True)}
    assert set(committed(name).seed) == seeds


def test_an_interrupted_study_resumes_to_the_same_table(tmp_path, monkeypatch):
    ran, stop_at = [], [2]

    def run(rng, size):
        if size in stop_at:
            raise KeyboardInterrupt
        ran.append(size)
        return pd.DataFrame({"draw": rng.random(2)})

    def table(checkpoints):
        runner.run_study("toy", full=True, output=tmp_path, n_jobs=1, checkpoints=checkpoints)
        return pd.read_csv(tmp_path / "toy.csv").drop(columns="cell_seconds")

    study = SimpleNamespace(cells=lambda full: [{"size": size} for size in range(4)], run=run)
    monkeypatch.setattr(runner, "load", lambda name: study)
    with pytest.raises(KeyboardInterrupt):
        table(tmp_path / "first")
    stop_at.clear()
    resumed = table(tmp_path / "first")
    assert ran == [0, 1, 2, 3]
    pd.testing.assert_frame_equal(resumed, table(tmp_path / "afresh"))
