"""The product as a user installs it, away from the checkout. These tests fetch the build backend."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from helpers import EXAMPLES, REAL_TRIAL, ROOT

pytestmark = pytest.mark.skipif(not os.environ.get("CI"), reason="builds and installs packages: set CI=true")
PLUG_IN = EXAMPLES / "pareto-plugin"


def call(*arguments, **more):
    return subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=False, **more)


def succeed(*arguments, **more):
    done = call(*arguments, **more)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def installed(folder, *requirements):
    """A new environment with doserule and its own dependencies, and no extra."""
    succeed(sys.executable, "-m", "venv", folder)
    succeed(folder / "bin" / "python", "-m", "pip", "install", "--no-compile", *requirements)
    return folder / "bin"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in ("src", "grammar", "rules"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All"],
    ):
        succeed("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def from_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    succeed(
        sys.executable, "-m", "build", "--outdir", folder, repository
    )  # the wheel is built from the sdist
    return installed(folder / "environment", next(folder.glob("*.whl")))


def test_a_wheel_has_its_grammar_catalogue_templates_and_type_marker(from_wheel, tmp_path):
    screen = succeed(
        from_wheel / "doserule",
        "run",
        "max-target",
        "--summary",
        REAL_TRIAL,
        "--html",
        "r.html",
        cwd=tmp_path,
    )
    assert "20 is recommended" in screen and "recommended" in (tmp_path / "r.html").read_text()
    assert "max-target" in succeed(from_wheel / "doserule", "test", cwd=tmp_path)
    assert list(from_wheel.parent.glob("lib/*/site-packages/doserule/py.typed"))


def test_a_missing_extra_says_how_to_install_it(from_wheel, tmp_path):
    (tmp_path / "draws.parquet").write_bytes(b"PAR1" + bytes(20) + b"PAR1")
    done = call(
        from_wheel / "doserule",
        "run",
        EXAMPLES / "neuenschwander.rule",
        "--draws",
        tmp_path / "draws.parquet",
    )
    assert done.returncode == 2 and "pip install" in done.stderr


def test_an_install_from_git_works_with_the_oldest_libraries_that_it_allows(repository, tmp_path):
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    # They have no wheels for later versions of Python.
    oldest = [one.split(",")[0].replace(">=", "==") for one in needed if sys.version_info < (3, 13)]
    scripts = installed(tmp_path / "environment", f"git+{repository.as_uri()}", *oldest)
    for kept in (ROOT / "tests" / "audit" / "traces").glob("*/*.json"):
        succeed(scripts / "doserule", "verify", kept, "--html", tmp_path / "report.html")
    assert "20 is recommended" in succeed(
        scripts / "doserule", "run", "max-target", "--summary", REAL_TRIAL, cwd=tmp_path
    )


def test_the_example_plug_in_is_found_by_its_entry_point_and_named_when_missing(from_wheel, tmp_path):
    pip, trace = (from_wheel / "python", "-m", "pip"), tmp_path / "trace.json"
    run = (from_wheel / "doserule", "run", PLUG_IN / "pareto.rule", "--summary", PLUG_IN / "summary.csv")
    succeed(*pip, "install", PLUG_IN)
    succeed(*run, "--trace", trace)
    document = json.loads(trace.read_text())
    assert document["decisions"][0]["doses"] == ["10", "20", "60"]
    assert document["plugins"] == [
        {"kind": "selector", "name": "pareto", "distribution": "doserule-pareto", "version": "1.0.0"}
    ]
    succeed(from_wheel / "doserule", "verify", trace)
    succeed(from_wheel / "doserule", "check", PLUG_IN / "pareto.rule")

    succeed(*pip, "uninstall", "--yes", "doserule-pareto")
    without = call(from_wheel / "doserule", "verify", trace)
    assert without.returncode == 2 and "doserule-pareto" in without.stderr and "1.0.0" in without.stderr
    assert "no selector `pareto`" in call(*run).stderr
