"""Tasks are shared between this process and its workers."""

import os
import subprocess
import sys
from importlib import import_module

from streamunits.studies.workers import Workers
from tests import ROOT

MEETING = """import os, pathlib, time
def meet(folder, number):
    (folder / str(os.getpid())).touch()
    deadline = time.monotonic() + 120
    while len(list(folder.iterdir())) < 2 and time.monotonic() < deadline:
        time.sleep(0.01)
    return number, os.getpid()
"""


def test_this_process_and_a_worker_run_tasks_at_once_and_results_keep_their_order(tmp_path, monkeypatch):
    (tmp_path / "meeting.py").write_text(MEETING)
    (folder := tmp_path / "present").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    with Workers(2) as workers:
        numbers, processes = zip(
            *workers.map_locally(import_module("meeting").meet, [(folder, n) for n in range(20)]), strict=True
        )
    assert numbers == tuple(range(20)) and len(set(processes)) == 2 and os.getpid() in processes


def test_workers_can_be_started_before_the_slow_imports():
    code = "import sys; from streamunits.studies import fit, run_study; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True, cwd=ROOT).stdout
    assert {"numba", "scipy", "pydantic", "matplotlib"}.isdisjoint(modules.split())
