"""Typeset the companion paper. It takes every number from `facts`, and fails if one is missing."""

import json

import typst

from .facts import all_facts
from .studies import ROOT

SOURCE = ROOT / "paper" / "cheapboot.typ"


def typeset(facts):
    inputs = {"facts": json.dumps(facts)}
    return typst.compile(str(SOURCE), sys_inputs=inputs, ignore_system_fonts=True)


if __name__ == "__main__":
    SOURCE.with_suffix(".pdf").write_bytes(typeset(all_facts()))
    print("Wrote", SOURCE.with_suffix(".pdf").relative_to(ROOT))
