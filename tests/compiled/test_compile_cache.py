"""Stale, foreign or damaged machine code never runs, and a cache that fails only costs time."""

import errno
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import llvmlite
import numba
import pytest

from bayesfit.compiled import cache as compile_cache
from bayesfit.compiled.lanes import compiled
from tests.conftest import ROOT

PROBE = """
from bayesfit.limits import NESTING
from bayesfit.compiled.lanes import LANES, compiled, count_less, magnitude, spread

@compiled
def probe(x):
    return NESTING * count_less(spread(0.0), magnitude(spread(x))) // LANES
"""
CALL = "from bayesfit.probe import probe; print(probe(-1.0), len(probe.stats.cache_hits))"


def tripled(x):
    return 3 * x


def call(x=2.0):
    """As a new process would: the value, and whether the code came from the cache."""
    function = compiled(tripled)
    return function(x), bool(function.stats.cache_hits)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return lambda: sorted(path for path in tmp_path.rglob("*") if path.is_file())


@pytest.fixture
def install(tmp_path):
    """A copy of the package with one more compiled function, and a way to call that in a new process."""
    package = shutil.copytree(ROOT / "bayesfit", tmp_path / "bayesfit", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "probe.py").write_text(PROBE)
    with (package / "limits.py").open("a") as file:
        file.write("NESTING = 7\n")

    def run(**variables):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        value, hits = subprocess.check_output([sys.executable, "-c", CALL], cwd=tmp_path, env=env).split()
        return int(value), bool(int(hits))

    return package, run


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_change_in_a_constant_or_in_inlined_code_of_another_file_is_compiled(install, tmp_path):
    package, run = install
    assert (run(), run()) == ((7, False), (7, True))
    edit(package / "limits.py", "NESTING = 7", "NESTING = 11")
    assert run() == (11, False)
    edit(package / "compiled/lanes.py", "return larger(a, 0.0 - a)", "return a")
    assert run() == (0, False)
    assert len(list(tmp_path.rglob("*.nbc"))) == 1  # the old code does not pile up


def test_each_processor_has_its_own_code_and_takes_no_other(install, tmp_path):
    _, run = install
    run()
    [ours] = tmp_path.rglob("*.nbc")
    assert run(NUMBA_CPU_NAME="generic") == (7, False)
    [theirs] = set(tmp_path.rglob("*.nbc")) - {ours}
    shutil.copyfile(ours, theirs)
    assert run(NUMBA_CPU_NAME="generic") == (7, False)


def test_each_type_of_argument_has_its_own_code(cache):
    assert [call(2.5), call(2), call(2.5), call(2)] == [(7.5, False), (6, False), (7.5, True), (6, True)]


@pytest.mark.parametrize("library", [numba, llvmlite])
def test_another_version_of_the_compiler_compiles_again(cache, monkeypatch, library):
    call()
    monkeypatch.setattr(library, "__version__", "99.0")
    assert call() == (6, False)


@pytest.mark.parametrize(
    "damaged",
    [lambda code: b"", lambda code: code[: len(code) // 2], lambda code: code[:900] + bytes(64) + code[964:][::-1]],
    ids=["empty", "truncated", "garbled"],
)
def test_a_damaged_file_is_replaced(cache, damaged):
    call()
    [path] = cache()
    path.write_bytes(damaged(path.read_bytes()))
    assert (call(), call()) == ((6, False), (6, True))


def test_a_full_quota_leaves_nothing_behind(cache, monkeypatch):
    write = Path.write_bytes

    def fill_up(path, content):
        write(path, content[:100])
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert (call(), cache()) == ((6, False), [])


def test_no_folder_need_be_writable(cache, monkeypatch):
    def refuse(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)  # with which numba tries each folder
    assert (call(), call(), cache()) == ((6, False), (6, False), [])


def test_code_from_a_process_that_outlived_an_upgrade_is_not_kept(cache, monkeypatch):
    monkeypatch.setattr(compile_cache, "_hash_of_source", lambda: b"upgraded")
    assert (call(), cache()) == ((6, False), [])
