"""The examples in the docs run. A block whose fence has title="NAME" is a file that the page's examples use."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import bayesfit
from bayesfit import bundled
from bayesfit.cli.main import app
from tests.conftest import ROOT

PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def examples(tmp_path_factory, synthetic):
    bundled.copy_examples(folder := tmp_path_factory.mktemp("examples"))
    synthetic.save(folder / "synthetic_global.h5")
    bayesfit.run(folder / "configs/top_decay.toml", folder / "top_decay.h5", seed=1, jobs=1)
    return folder


def run_command(line):
    line, _, redirect = line.partition(" > ")
    program, *arguments = shlex.split(line, comments=True)
    assert program == "bayesfit"
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    if redirect:
        Path(redirect.strip()).write_text(done.stdout)


@each_page
def test_examples_run(page, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "work"))
    namespace = {}
    for language, title, text in BLOCK.findall(page.read_text()):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text)
        elif language == "python":
            exec(text, namespace)
        elif language == "console":
            for line in re.findall(r"^\$ (.*)", text.replace("\\\n", " "), re.MULTILINE):
                run_command(line)


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text())):
        assert (page.parent / target).exists(), target


def test_every_command_is_in_the_reference():
    reference = (ROOT / "docs/commands.md").read_text()
    assert [name for name in typer.main.get_command(app).commands if f"`{name} " not in reference] == []
