"""Work that processes share gives what one process gives, and leaves none of them behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import postproc
from postproc import parallel
from postproc.parallel import beside, mapped
from tests.report.rigs import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    """Any work is long enough to share."""
    monkeypatch.setattr(parallel, "_TRIAL", 0)
    monkeypatch.setattr(parallel, "_WORTHWHILE", 0)
    for module in ("postproc.verify.checks", "postproc.program.emit"):
        __import__(module)
        monkeypatch.setattr(sys.modules[module], "_LONG", 0)


def test_results_come_in_order_and_from_other_processes_only_if_allowed():
    def work():
        squares, ids = zip(*mapped(lambda n: (n * n, os.getpid()), range(200)), strict=True)
        assert squares == tuple(n * n for n in range(200))
        with beside(os.getpid, long=True) as other:
            return set(ids) - {os.getpid()}, other() != os.getpid()

    assert work() == (set(), False)
    with postproc.processes(2):
        assert all(work())
    with postproc.processes(1):
        assert work() == (set(), False)


def test_an_error_is_raised_whole_after_the_results_before_it():
    def work(n):
        if n == 70:
            raise postproc.InfeasibleError("too far", place="line 70", remedy="Come nearer.")
        return n

    found = []
    with postproc.processes(2), pytest.raises(postproc.InfeasibleError) as raised:
        found.extend(mapped(work, range(100)))
    assert (found, raised.value.place) == (list(range(70)), "line 70")


def test_the_work_of_a_process_that_dies_is_not_lost():
    parent = os.getpid()

    def work(n=50):
        if n == 50 and os.getpid() != parent:
            os._exit(1)
        return n

    with postproc.processes(2):
        assert list(mapped(work, range(100))) == list(range(100))
        with beside(work, long=True) as result:
            assert result() == 50


def test_no_processes_are_refused():
    with pytest.raises(postproc.UsageError, match="1 or more"), postproc.processes(0):
        pass


@pytest.mark.parametrize("dialect", ["linuxcnc", "sinumerik"])
def test_the_program_and_the_summary_do_not_depend_on_the_processes(dialect, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    points = np.random.default_rng(0).uniform(-30, 30, (12, 3)) + np.array([-450, -100, 300])
    rows = [f"{x},{y},{z},180,0,0,{i % 2},{0.1 * (i % 2)}" for i, (x, y, z) in enumerate(points)]
    header = "x [mm],y [mm],z [mm],roll [deg],pitch [deg],yaw [deg],do1,dwell [s]"
    Path("job.csv").write_text("\n".join([header, *rows]))
    forks, found = [], []
    monkeypatch.setattr(parallel, "pool", lambda *a, f=parallel.pool: forks.append(a) or f(*a))
    for jobs in "12":
        options = ["-pur5", "-d", dialect, "--feed=50mm/s", "-oa.nc", "--report=a.html", "-j", jobs]
        result = run("convert", "job.csv", *options)
        assert (result.exit_code, bool(forks)) == (0, jobs == "2")
        found.append(
            (result.output, Path("a.nc").read_bytes(), Path("a.html").read_text().count("<svg"))
        )
    assert found[0] == found[1]


STALLING = """
import os, time
from postproc.parallel import mapped, processes

def work(n):
    if n:
        os.write(1, b"%d\\n" % os.getpid())
    time.sleep(60 if n else 0.2)

with processes(2):
    list(mapped(work, range(4)))
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_parent(stop):
    def running(worker):
        try:
            return Path(f"/proc/{worker}/stat").read_text().split()[2] != "Z"
        except OSError:
            return False

    with subprocess.Popen([sys.executable, "-c", STALLING], stdout=-1, stderr=-3) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        assert all(map(running, workers))
        parent.send_signal(stop)
        parent.wait(20)
    for _ in range(200):
        time.sleep(0.05 * any(map(running, workers)))
    assert not any(map(running, workers))
