"""The ledger of claims and the errata, read from the marks on notebook cells."""

import ast
import re
from dataclasses import dataclass
from urllib.parse import quote

import jupytext

from .studies import ROOT

PAPERS = {
    "bagging": "Roy Chowdhury and Lam: the cheap bootstrap for bagging",
    "stability": "Austern and Syrgkanis: the bootstrap via stability",
}
NUMBERED = {
    "bagging": {
        "Algorithm": [1],
        "Assumption": [1, 2, 3],
        "Corollary": [4],
        "Figure": [1, 2, 3, 4, 5],
        "Lemma": [1],
        "Theorem": [1, 2, 3, 5, 6],
    },
    "stability": {
        "Assumption": [1],
        "Corollary": [1],
        "Proposition": [1, 2, 3],
        "Remark": [1, 2, 3],
        "Theorem": [1, 2],
    },
}
EVIDENCE = ["symbolic", "exact", "simulated"]
VERDICTS = ["not checkable", "holds", "holds as corrected", "fails as printed"]  # gravest last


@dataclass(frozen=True)
class Cell:
    notebook: str
    section: str
    source: str
    marks: dict
    asserts: bool
    is_code: bool

    @property
    def url(self):
        return f"../notebooks/{self.notebook}.ipynb#{quote(self.section.replace(' ', '-'), ',:?')}"


def cells():
    """Every cell of every notebook, with the heading that it stands under."""
    for path in sorted((ROOT / "notebooks").glob("[0-9][0-9]_*.py")):
        section = ""
        for cell in jupytext.read(path).cells:
            is_code = cell.cell_type == "code"
            if not is_code:
                section = [section, *re.findall(r"^#+ (.+)", cell.source, re.MULTILINE)][-1]
            nodes = ast.walk(ast.parse(cell.source)) if is_code else ()
            asserts = any(isinstance(node, ast.Assert) for node in nodes)
            yield Cell(path.stem, section, cell.source, cell.metadata, asserts, is_code)


def claims(all_cells):
    """The cells marked for each claim. Raises ValueError for a gap, or a mark with no support."""
    found = {
        f"{paper}: {kind} {number}": []
        for paper, kinds in NUMBERED.items()
        for kind, numbers in kinds.items()
        for number in numbers
    }
    required = set(found)
    for cell in all_cells:
        for claim in cell.marks.get("claims", ()):
            where = f"{claim} in {cell.notebook}, under {cell.section!r},"
            if claim.split(": ")[0] not in PAPERS or cell.marks.get("verdict") not in VERDICTS:
                raise ValueError(f"{where} names an unknown paper or verdict")
            checked = cell.asserts and cell.marks.get("evidence") in EVIDENCE
            if not checked and cell.marks["verdict"] != "not checkable":
                raise ValueError(f"{where} needs an assert and a kind of evidence")
            found.setdefault(claim, []).append(cell)
    if gaps := sorted(claim for claim in required if not any(c.asserts for c in found[claim])):
        raise ValueError(f"no asserting cell is marked for {gaps}")
    return {claim: found[claim] for claim in sorted(found, key=_reading_order(found))}


def _reading_order(found):
    """By paper; then what was checked, by the notebook that first takes it up; then by number."""

    def key(claim):
        label = re.sub(r"\d+", lambda number: number[0].zfill(2), claim)
        unchecked = verdict(found[claim]) == "not checkable"
        return claim.split(": ")[0], unchecked, "" if unchecked else found[claim][0].notebook, label

    return key


def verdict(marked):
    return max((cell.marks["verdict"] for cell in marked), key=VERDICTS.index)


def errata(all_cells):
    """Each erratum's cell, once the next code cell is seen to assert something."""
    for number, cell in enumerate(all_cells):
        if "erratum" in cell.marks:
            shown = next(later for later in all_cells[number:] if later.is_code)
            stated = all(
                part in cell.source for part in ("### ", "**Printed.**", "**Correction.**")
            )
            if not (shown.asserts and stated):
                raise ValueError(f"the erratum under {cell.section!r} is not stated, or not shown")
            yield cell


def ledger_table(all_cells):
    lines = ["| Paper | Claim | Verdict | Evidence | Where |", "|---|---|---|---|---|"]
    for claim, marked in claims(all_cells).items():
        kinds = [kind for kind in EVIDENCE if any(c.marks.get("evidence") == kind for c in marked)]
        links = dict.fromkeys(f"[{c.notebook[:2]}: {c.section}]({c.url})" for c in marked)
        outcome = verdict(marked)
        outcome = f"**{outcome}**" if outcome in VERDICTS[2:] else outcome
        row = [*claim.split(": "), outcome, ", ".join(kinds) or "none", "; ".join(links)]
        lines.append(f"| {' | '.join(row)} |")
    return "\n".join(lines)


def errata_entries(all_cells):
    parts = []
    for paper, title in PAPERS.items():
        parts.append(f"## {title}")
        for cell in errata(all_cells):
            if cell.marks["erratum"].startswith(paper):
                text = re.sub(r"\]\((?=\d\d_)", "](../notebooks/", cell.source)
                parts += [
                    text.replace("### Erratum: ", "### "),
                    f"[Shown in `{cell.notebook}`]({cell.url}).",
                ]
    return "\n\n".join(parts)
