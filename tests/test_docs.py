"""The manual's examples, run as a reader would run them."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from helpers import EXAMPLES, ROOT, command

import doserule

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pages_with("rule")
def test_rules_compile(page):
    assert all(doserule.parse(text, page.name).program.decisions for text in blocks(page, "rule"))


@pages_with("python")
def test_python_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    done = subprocess.run([sys.executable, "example.py"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pages_with("console")
def test_commands_print_what_the_page_shows(page):
    sessions = "".join(blocks(page, "console")).replace("\\\n", " ")
    for entry in re.split(r"^\$ ", sessions, flags=re.MULTILINE)[1:]:
        line, *shown = entry.splitlines()
        program, *arguments = shlex.split(line, comments=True)
        assert program == "doserule"
        status, out, err = command(*arguments)
        assert shown or status != 2, f"{line}\n{err}"
        streams = [iter(map(str.rstrip, stream.splitlines())) for stream in (out, err)]
        for expected in (text.rstrip() for text in shown if text.strip() not in ("", "...")):
            stream = streams[expected not in map(str.rstrip, out.splitlines())]
            assert expected in stream, f"{line}\nlacks: {expected}\n{out}{err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
