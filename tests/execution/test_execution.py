import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bayesfit
from bayesfit import InputError
from bayesfit.execution import journal, lock
from bayesfit.execution.executor import Executor, usable_cores
from bayesfit.inference.walk.steps import Pass
from tests.conftest import COMMAND, ROOT, command, toy

SMALL = {"live_points": 160, "samples": 4000}


class Interrupt(Exception):
    pass


def interrupt_at(stage, fraction):
    def progress(now, done):
        if now == stage and done >= fraction:
            raise Interrupt

    return progress


def bent(error=1.0):
    return toy({"a": [1, 0], "b": [0, 1], "a*b": [0.3, 0]}, {"a": (-9, 9), "b": (-9, 9)}, [0, 0], error)


def interrupted(problem, output, stage="runs", fraction=0.6, **settings):
    with pytest.raises(Interrupt):
        bayesfit.run(problem, output, jobs=1, progress=interrupt_at(stage, fraction), **SMALL, **settings)
    assert not output.exists()


@pytest.fixture(scope="module")
def whole():
    return bayesfit.run(bent(), seed=3, jobs=1, **SMALL)


@pytest.fixture
def sweeps(monkeypatch):
    """Grows by one for each pass that is really made."""
    calls, original = [], Pass._steps
    monkeypatch.setattr(Pass, "_steps", lambda *arguments: calls.append(1) or original(*arguments))
    return calls


def test_the_number_of_jobs_changes_nothing(whole):
    assert np.array_equal(bayesfit.run(bent(), seed=3, jobs=3, **SMALL).samples, whole.samples)


def test_workers_that_are_not_forked(monkeypatch):
    monkeypatch.setattr("bayesfit.execution.executor._FORK", False)
    results = Executor(2).map("squares", lambda index, report: {"value": np.array(index**2)}, range(3))
    assert [result["value"] for result in results] == [0, 1, 4]


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import bayesfit\n"
        "problem = bayesfit.Problem.from_arrays(0, {'c': 1}, {'c': (-9, 9)}, errors=1)\n"
        "print(bayesfit.run(problem, jobs=2, live_points=160).names)\n"
    )
    assert subprocess.check_output([sys.executable, "-W", "error", tmp_path / "script.py"], text=True) == "['c']\n"


def test_a_failing_task_ends_the_others():
    def task(index, report):
        if index:
            raise InputError("bad")
        signal.pause()

    with pytest.raises(InputError, match="bad"):
        Executor(2).map("tasks", task, range(2))


def test_the_allocation_limits_the_cores(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert usable_cores() == 1


def test_each_restart_goes_on_from_further_along(tmp_path, whole, sweeps):
    bayesfit.run(bent(), seed=3, jobs=1, **SMALL)
    total = len(sweeps)
    for stop in [("pilot", 0.4), ("runs", 0.1), ("runs", 0.45), ("runs", 0.8)]:
        before = len(sweeps)
        interrupted(bent(), tmp_path / "fit.h5", *stop, seed=3)
        assert len(sweeps) > before
    resumed = bayesfit.run(bent(), tmp_path / "fit.h5", seed=3, jobs=1, **SMALL)
    assert len(sweeps) == 2 * total  # no sweep was made twice
    assert np.array_equal(resumed.samples, whole.samples)
    assert [path.name for path in tmp_path.iterdir()] == ["fit.h5"]


def test_damaged_checkpoints_cost_only_time(tmp_path, whole, monkeypatch):
    monkeypatch.setattr(journal, "_INTERVAL", 0.005)
    interrupted(bent(), tmp_path / "fit.h5", seed=3)
    segments = sorted(tmp_path.rglob("*.npz"))
    assert len(segments) > 5
    for segment in segments[::3]:
        segment.write_bytes(segment.read_bytes()[:-50])
    for segment in segments[1::3]:
        content = bytearray(segment.read_bytes())
        content[len(content) // 2] ^= 0xFF
        segment.write_bytes(content)
    assert np.array_equal(bayesfit.run(bent(), tmp_path / "fit.h5", seed=3, jobs=1, **SMALL).samples, whole.samples)


def test_damage_to_any_byte_of_a_checkpoint_is_noticed(tmp_path):
    with journal.Journal(tmp_path) as written:
        written.record("step", {"points": np.arange(700.0).reshape(70, 10), "count": np.array(3)})
    [segment] = tmp_path.iterdir()
    intact = segment.read_bytes()
    assert journal.Journal(tmp_path).recall("step")["points"].shape == (70, 10)
    for place in [*range(200), *range(-350, 0)]:  # the arrays' shapes, and the archive's index
        damaged = bytearray(intact)
        damaged[place] ^= 1
        segment.write_bytes(damaged)
        assert journal.Journal(tmp_path).recall("step") is None


def test_a_checkpoint_of_other_inputs_is_not_mixed_in(tmp_path, whole):
    interrupted(bent(error=2.0), tmp_path / "fit.h5", seed=3)
    assert np.array_equal(bayesfit.run(bent(), tmp_path / "fit.h5", seed=3, jobs=1, **SMALL).samples, whole.samples)


def test_a_drawn_seed_survives_an_interruption(tmp_path):
    interrupted(bent(), tmp_path / "fit.h5")
    [seed] = [int(path.read_text()) for path in tmp_path.rglob("seed")]
    assert bayesfit.run(bent(), tmp_path / "fit.h5", jobs=1, **SMALL).seed == seed


def test_a_full_disk_loses_nothing(tmp_path, whole, monkeypatch, sweeps):
    whole.save(output := tmp_path / "fit.h5")
    old, write = output.read_bytes(), Path.write_bytes

    def fill_up(path, content):
        write(path, content[:1000])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "write_bytes", fill_up)
        bayesfit.run(bent(), output, seed=4, jobs=1, overwrite=True, **SMALL)
    assert output.read_bytes() == old
    made = len(sweeps)
    assert bayesfit.run(bent(), output, seed=4, jobs=1, overwrite=True, **SMALL).seed == 4
    assert len(sweeps) == made


@pytest.mark.parametrize(("kill", "jobs"), [(signal.SIGKILL, 2), (signal.SIGTERM, 2), (signal.SIGINT, 1)])
def test_a_killed_command_resumes(tmp_path, synthetic, kill, jobs):
    arguments = ["run", ROOT / "configs/synthetic_global.toml", "--seed", "1", "--jobs", str(jobs)]
    # A shell's background job ignores SIGINT, and so would its children. A handler is not inherited.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, previous)
    with process:
        next(line for line in process.stderr if line.startswith("runs"))
        process.send_signal(kill)
        assert "Traceback" not in process.stderr.read()  # which ends only once the workers have
    assert process.returncode != 0
    assert not (tmp_path / "synthetic_global.h5").exists()
    assert list(tmp_path.rglob("*.npz"))
    resumed = bayesfit.run(ROOT / "configs/synthetic_global.toml", tmp_path / "synthetic_global.h5", seed=1, jobs=1)
    assert np.array_equal(resumed.samples, synthetic.samples)


def test_one_writer_on_a_filesystem_with_no_locks(tmp_path, whole):
    output = tmp_path / "fit.h5"
    with lock.exclusive(output), pytest.raises(InputError, match="being written by another fit"):
        whole.save(output)
    # Every attempt to lock a file fails with ENOLCK, in HDF5's own library too.
    (tmp_path / "nolock.c").write_text(
        "#include <errno.h>\nint flock(int f, int o) { errno = 37; return -1; }\n"
        "int lockf(int f, int o, long n) { errno = 37; return -1; }\n"
    )
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("faking a filesystem with no locks needs Linux and a C compiler")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "nolock.so", "nolock.c"], cwd=tmp_path, check=True)
    whole.save(tmp_path / "old.h5")
    done = command("merge", "old.h5", "-o", output, cwd=tmp_path, env={"LD_PRELOAD": str(tmp_path / "nolock.so")})
    assert done.returncode == 0, done.stderr
    assert np.array_equal(bayesfit.load(output).samples, whole.samples)


@pytest.mark.parametrize("holder", ["another-node 1", ""])
def test_the_lock_of_a_dead_node_is_taken_over(tmp_path, whole, monkeypatch, holder):
    monkeypatch.setattr(lock, "_PATIENCE", 0.2)
    (tmp_path / "fit.h5.lock").write_text(holder)
    whole.save(tmp_path / "fit.h5")
    assert [path.name for path in tmp_path.iterdir()] == ["fit.h5"]


def test_an_output_is_refused_before_sampling(tmp_path, whole, sweeps):
    whole.save(tmp_path / "fit.h5")
    for output, message in {"fit.h5": "--overwrite", "fit.h5/fit.h5": "cannot be written", ".": "folder"}.items():
        with pytest.raises(InputError, match=message):
            bayesfit.run(bent(), tmp_path / output)
    assert not sweeps


def mpirun(*arguments, cwd):
    pytest.importorskip("mpi4py")
    launcher = shutil.which("mpirun", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if not launcher:
        pytest.skip("there is no mpirun")
    return subprocess.run([launcher, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=200)


def test_mpi_writes_one_result_equal_to_the_local_one(project):
    config = project.dataset().config(fit=SMALL)
    done = mpirun("-n", 3, *COMMAND, "run", config, cwd=project.folder)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Verdict") == 1
    [output] = project.folder.glob("*.h5*")
    stored = bayesfit.load(output)
    assert np.array_equal(stored.samples, bayesfit.run(config, seed=stored.seed, jobs=1).samples)


def test_a_rank_that_fails_ends_the_job(project):
    good, bad = ([*COMMAND, "run", config] for config in (project.dataset().config(), "absent.toml"))
    done = mpirun("-n", 1, *good, ":", "-n", 1, *bad, cwd=project.folder)
    assert done.returncode != 0
    assert "absent.toml" in done.stderr
    assert not list(project.folder.glob("*.h5"))


def test_a_launcher_without_mpi4py_is_refused(project):
    (project.folder / "mpi4py.py").write_text("raise ImportError")
    done = command("run", project.dataset().config(), cwd=project.folder, env={"PMI_SIZE": "2"})
    assert done.returncode == 2
    assert "pip install mpi4py" in done.stderr


INTERRUPTED_WHILE_SENDING = """
import numpy as np
from bayesfit.execution.executor import Executor

def interrupt(label, fraction):
    raise KeyboardInterrupt

for _ in range(4):
    try:
        Executor(2, interrupt).map("large", lambda index, report: {"x": np.zeros(2_000_000)}, range(100))
    except KeyboardInterrupt:
        print("stopped")
"""


def test_an_interruption_does_not_wait_for_half_a_result():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_WHILE_SENDING], capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == ["stopped"] * 4


WAITING_WORKERS = """
import os, sys, time
from bayesfit.execution import executor

def task(index, report):
    os.write(1, f"{os.getpid()}\\n".encode())
    time.sleep(600)

executor._FORK = sys.argv[1] == "fork"
executor.Executor(2).map("waiting", task, range(2))
"""


@pytest.mark.parametrize("pool", ["fork", "loky"])
def test_workers_end_when_their_parent_is_killed(pool):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", WAITING_WORKERS, pool], **pipes) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        parent.kill()
        try:
            assert parent.communicate(timeout=60)[0] == b""  # the pipe ends only once every worker has
        except subprocess.TimeoutExpired:
            for worker in workers:
                os.kill(worker, signal.SIGKILL)
            raise
