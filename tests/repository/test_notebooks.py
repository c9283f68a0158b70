"""What nbval cannot see: that each pair is in sync, was executed, and backs its claims."""

import shutil
from dataclasses import replace

import jupytext
import nbformat
import pytest

from paper import ledger
from tests.tools.faults import all_faults, planted
from tests.tools.notebooks import NOTEBOOKS, ROOT, sources

CELLS = list(ledger.cells())


def test_every_stored_notebook_has_a_source():
    assert [path.with_suffix(".py") for path in sorted(NOTEBOOKS.glob("*.ipynb"))] == sources()


@pytest.mark.parametrize("source", sources(), ids=lambda path: path.stem)
def test_the_pair_is_in_sync_and_was_executed(source):
    def content(notebook):
        marks = ("claims", "evidence", "verdict", "erratum")
        return [(c.cell_type, c.source, [c.metadata.get(m) for m in marks]) for c in notebook.cells]

    stored = nbformat.read(source.with_suffix(".ipynb"), as_version=4)
    assert content(stored) == content(jupytext.read(source)), "run: nox -s refresh"
    code = [cell for cell in stored.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell.outputs]
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]


def test_jupyterlab_opens_a_pair_with_its_outputs(tmp_path):
    (tmp_path / "notebooks").mkdir()
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for suffix in ".ipynb", ".py":
        shutil.copy(sources()[0].with_suffix(suffix), tmp_path / "notebooks" / f"pair{suffix}")
    manager = jupytext.TextFileContentsManager(root_dir=str(tmp_path))
    cells = manager.get("notebooks/pair.ipynb")["content"].cells
    assert any(cell.get("outputs") for cell in cells)


def test_every_numbered_claim_has_an_asserting_cell():
    claims = ledger.claims(CELLS)
    assert any(cell.asserts for cell in claims["bagging: Theorem 5"])


def test_the_ledger_refuses_a_gap_and_a_mark_with_no_assert():
    others = [cell for cell in CELLS if "bagging: Lemma 1" not in cell.marks.get("claims", ())]
    with pytest.raises(ValueError, match="Lemma 1"):
        ledger.claims(others)
    with pytest.raises(ValueError, match="needs an assert"):
        ledger.claims([replace(cell, asserts=False) for cell in CELLS])


def test_every_claim_that_does_not_simply_hold_has_an_erratum():
    corrected = {cell.marks["erratum"] for cell in ledger.errata(CELLS)}
    verdicts = {claim: ledger.verdict(marked) for claim, marked in ledger.claims(CELLS).items()}
    assert {claim for claim in verdicts if verdicts[claim] in ledger.VERDICTS[2:]} <= corrected


@pytest.mark.parametrize("fault", all_faults(), ids=lambda fault: fault["name"])
def test_each_fault_can_still_be_planted(fault):
    compile(planted(fault), fault["file"], "exec")
    assert (NOTEBOOKS / f"{fault['notebook']}.py").exists()
