import contextlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from helpers import EXAMPLES, command
from simulated import DESIGNS, SCENARIOS

import doserule
from doserule import simulate
from doserule.simulation import tasks

FILE = EXAMPLES / "scenarios.csv"


def sampled(executor=None):
    return simulate(doserule.load("full-protocol"), FILE, trials=5000, seed=3, executor=executor)


@pytest.fixture(scope="module")
def alone():
    return sampled()


def test_threads_give_the_same_result(alone):
    with ThreadPoolExecutor(3) as executor:
        assert sampled(executor) == alone


def test_jobs_give_the_same_result(alone, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # as the installed command does
    done = command(
        "simulate", "full-protocol", "--scenarios", FILE, "--trials", 5000, "--seed", 3, "--jobs", 2, "--json"
    )
    assert type(alone).model_validate_json(done.out) == alone


def test_a_dask_cluster_gives_the_same_result(alone):
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # The scheduler serves a health page even without a dashboard, by default on a fixed port.
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **loopback,
        ) as cluster,
        Client(cluster) as client,
    ):
        assert sampled(client.get_executor()) == alone
        assert all(client.run(lambda: "doserule.simulation.steps" in sys.modules).values())


def test_a_worker_compiles_a_rule_once(monkeypatch):
    compiled = []
    design = tasks.Recipe.design
    monkeypatch.setattr(tasks.Recipe, "design", lambda self: compiled.append(self) or design(self))
    with ThreadPoolExecutor(1) as executor:
        simulate(
            doserule.parse(DESIGNS["up and down"], "once.rule"), SCENARIOS, exact=True, executor=executor
        )
    assert len(compiled) == 2  # once here, and once in the worker


def test_a_refusal_in_a_worker_reaches_the_user_with_its_place(tmp_path):
    (tmp_path / "a.rule").write_text(DESIGNS["accelerated titration"].replace("else 3", "else 0"))
    (tmp_path / "s.csv").write_text("scenario,10,20,40\ns,0.1,0.2,0.3\n")
    done = command("simulate", tmp_path / "a.rule", "--scenarios", tmp_path / "s.csv", "--exact", "--jobs", 2)
    assert done.status == 2
    assert "a.rule:3:16: `cohort_size` is 0" in done.err


def test_progress_goes_to_standard_error(capsys):
    simulate(doserule.parse(DESIGNS["model"]), SCENARIOS, exact=True, progress=True)
    shown = capsys.readouterr()
    assert (shown.out, "states" in shown.err) == ("", True)


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("ctrl_c", [True, False], ids=["Ctrl-C", "killed"])
def test_no_worker_outlives_the_command(ctrl_c, tmp_path):
    text = doserule.load("full-protocol").text.replace("max_patients = 30", "max_patients = 60")
    (tmp_path / "long.rule").write_text(text)
    arguments = [
        "simulate",
        "long.rule",
        "--scenarios",
        FILE,
        "--trials",
        "99000",
        "--jobs",
        "2",
        "--html",
        "a.html",
    ]
    process = subprocess.Popen(
        [sys.executable, "-m", "doserule", *arguments],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while process.poll() is None and len(psutil.Process(process.pid).children()) < 2:
            time.sleep(0.02)
        if ctrl_c:
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        # The workers hold the pipe too, so it closes only when they have all gone.
        _, errors = process.communicate(timeout=60)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert (process.returncode, errors) == (130, "interrupted\n") if ctrl_c else process.returncode == -9
    assert not (tmp_path / "a.html").exists()
