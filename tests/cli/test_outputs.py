"""No command loses a file."""

import argparse
import threading
from pathlib import Path

import docx
import pytest

import doserule
from doserule.cli import outputs
from doserule.core.writing import Output, write_all
from doserule.render.document import Document
from doserule.render.report import report, word_report

DOCUMENT = Document("Decision", [])
RELEASED_REPORT = (
    '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta http-equiv="Content-Security-Policy" content="">\n'
    '<style>\n</style>\n</head>\n<body>\n<main class="doserule">\n</main>\n</body>\n</html>'
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def write(*arguments, inputs=()):
    parser = argparse.ArgumentParser()
    outputs.add_output(parser, "trace", "OUT.json", "")
    outputs.add_reports(parser)
    asked = outputs.Outputs(parser.parse_args(arguments), inputs)
    asked.write(None, trace=lambda: "new", html=lambda: "new", docx=lambda: b"new")


def refused(*arguments, **options):
    before = files()
    with pytest.raises(doserule.DoseRuleError) as caught:
        write(*arguments, **options)
    assert files() == before
    return str(caught.value)


@pytest.mark.parametrize("option", ["--trace", "--html", "--docx"])
@pytest.mark.parametrize("content", ["", "dose,n,dlt\n", "<!DOCTYPE html><p>Minutes", "PK\3\4"])
def test_a_file_that_is_not_our_report_is_replaced_only_by_force(option, content):
    Path("out").write_text(content)
    assert "--force" in refused(option, "out")
    write(option, "out", "--force")
    assert files() == {"out": b"new"}


def test_a_report_replaces_an_earlier_one_of_its_own_kind_only():
    for page in (report(DOCUMENT), RELEASED_REPORT):
        Path("a.html").write_text(page, encoding="utf-8")
        Path("a.docx").write_bytes(word_report(DOCUMENT))
        assert "exists" in refused("--trace", "a.html") and "exists" in refused("--html", "a.docx")
        write("--html", "a.html", "--docx", "a.docx")
        assert files() == {"a.html": b"new", "a.docx": b"new"}


def test_minutes_that_were_written_into_a_report_are_kept():
    Path("a.docx").write_bytes(word_report(DOCUMENT))
    edited = docx.Document("a.docx")
    edited.core_properties.modified = edited.core_properties.created.replace(year=2100)
    edited.save("a.docx")
    assert "--force" in refused("--docx", "a.docx")
    Path("a.docx").write_bytes(word_report(DOCUMENT))
    by_script = docx.Document("a.docx")
    by_script.add_paragraph("The committee agreed.")
    by_script.save("a.docx")
    assert "--force" in refused("--docx", "a.docx")


def test_neither_a_read_only_file_nor_an_input_under_any_name_is_ever_replaced():
    Path("signed.json").write_text("old")
    Path("signed.json").chmod(0o444)
    assert "read-only" in refused("--trace", "signed.json", "--force")
    Path("data.csv").write_text("old")
    Path("soft").symlink_to("data.csv")
    Path("hard").hardlink_to("data.csv")
    for name in ("./data.csv", "soft", "hard"):
        assert "already an input" in refused("--trace", name, "--force", inputs=["data.csv"])
    assert "already an input or an output" in refused("--trace", "new", "--html", "./new")


@pytest.mark.parametrize("name", ["", ".", "absent/t.json", "new/", "a" * 300, "a\0b"])
def test_a_name_that_cannot_be_a_file_is_refused(name):
    assert "cannot write" in refused("--trace", name)


@pytest.mark.parametrize("failing", ["t.json", "a.html", "a.docx"])
def test_if_one_file_cannot_be_written_none_is(monkeypatch, failing):
    Path("a.html").write_text(RELEASED_REPORT)
    replace = Path.replace

    def in_use(draft, target):
        if target.name == failing:
            raise PermissionError(13, "In use")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", in_use)
    assert "in use" in refused("--trace", "t.json", "--html", "a.html", "--docx", "a.docx")


def test_a_replaced_file_keeps_its_permissions():
    Path("t.json").touch(0o600)
    write("--trace", "t.json", "--force")
    assert Path("t.json").stat().st_mode & 0o777 == 0o600


def test_of_runs_that_race_for_one_trace_only_one_writes_anything():
    for race in range(30):
        start, winners = threading.Barrier(4), []

        def run(name, race=race, start=start, winners=winners):
            start.wait()
            try:
                write_all([Output(f"{race}-{name}.html", name, "html"), Output(f"{race}-trace", name)])
            except doserule.DoseRuleError:
                return
            winners.append(name)

        runs = [threading.Thread(target=run, args=(name,)) for name in "abcd"]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, runs))
        (winner,) = winners
        assert {path.read_text() for path in Path().glob(f"{race}-*")} == {winner}
