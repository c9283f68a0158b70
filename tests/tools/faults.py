"""Plant each mistake of tests/faults/*.toml in a copy of the library; a notebook must object.

Only an `assert` in the notebook counts. A crash or a changed output does not.
Usage: python -m tests.tools.faults [file stem ...]
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .notebooks import NOTEBOOKS, ROOT

LIBRARY = ROOT / "src" / "cheapboot"


def all_faults(stems=()):
    paths = sorted((ROOT / "tests" / "faults").glob("*.toml"))
    chosen = [path for path in paths if not stems or path.stem in stems]
    return [fault for path in chosen for fault in tomllib.loads(path.read_text("utf-8"))["fault"]]


def planted(fault):
    """The text of the fault's file, with the mistake in it."""
    text = (LIBRARY / fault["file"]).read_text("utf-8")
    if text.count(fault["old"]) != 1:
        raise ValueError(f"{fault['file']} must hold {fault['old']!r} exactly once")
    return text.replace(fault["old"], fault["new"])


def run_notebook(notebook, **variables):
    """Run a notebook's source as a script, so that only its assertions judge it."""
    environment = os.environ | {"MPLBACKEND": "Agg", "OPENBLAS_NUM_THREADS": "1"} | variables
    command = [sys.executable, f"{notebook}.py"]
    return subprocess.run(command, cwd=NOTEBOOKS, env=environment, capture_output=True, text=True)


def verdict(fault):
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(LIBRARY, Path(folder) / "cheapboot")
        (copy / fault["file"]).write_text(planted(fault), "utf-8")
        run = run_notebook(fault["notebook"], PYTHONPATH=folder)
    frames = re.findall(r'File "(.+)", line (\d+)', run.stderr)
    if run.returncode == 0:
        return "MISSED"
    in_notebook = frames and Path(frames[-1][0]).stem == fault["notebook"]
    if in_notebook and re.search("^AssertionError", run.stderr, re.MULTILINE):
        return f"caught at {fault['notebook']}.py:{frames[-1][1]}"
    return f"CRASHED with {run.stderr.strip().splitlines()[-1:]}"


if __name__ == "__main__":
    faults, caught = all_faults(sys.argv[1:]), 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for fault, outcome in zip(faults, pool.map(verdict, faults), strict=True):
            print(f"{fault['name']}: {outcome}")
            caught += outcome.startswith("caught")
    print(f"{caught} of {len(faults)} planted faults were caught")
    sys.exit(not faults or caught < len(faults))
