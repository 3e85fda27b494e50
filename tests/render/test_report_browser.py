"""The report in Chromium. One launch measures every kind of report, and two more print them."""

import html
import json
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest
from shown_traces import KINDS, shown_trace

from doserule.render.report import notebook_view, report, word_report

pytestmark = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("pdftotext")) and not os.environ.get("CI"),
    reason="needs chromium and pdftotext on PATH",
)

FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
if hasattr(os, "geteuid") and os.geteuid() == 0:
    FLAGS.append("--no-sandbox")
ORDINARY = ["dose", "meeting", "pending", "stop", "two-drugs", "twelve-cohorts", "no-patients"]
WIDTHS = [380, 900]
PAPER_WIDTHS = {"A4": 595, "letter": 612}
MARGIN = 45
"""In points. Chromium lays pages out in whole pixels, so an edge may be one point out."""

# A dark notebook, whose selectors are as specific as JupyterLab's.
NOTEBOOK = """<!DOCTYPE html><style>
body { background: #111; color: #eee; color-scheme: dark }
.output :is(table, h2, p, code, th, dt, li) { color: #eee; margin: 2em }
.output code { background: #111 }
.output tbody tr:nth-child(odd) { background: #111 }
</style><div id="host"><h2>Own</h2><p class="note">text</p><table><tr><td><code>x</code></table></div>
<div class="output">"""

MEASURE = """
const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
  .map((part) => part / 255).map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
  .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0);

function measure(frame) {
  const page = frame.contentDocument, style = (element) => frame.contentWindow.getComputedStyle(element);
  const view = page.querySelector(".doserule"), spilt = [];
  let contrast = 21;
  const texts = page.createTreeWalker(view || page.body, NodeFilter.SHOW_TEXT);
  while (view && texts.nextNode()) {
    const node = texts.currentNode, range = page.createRange();
    range.selectNode(node);
    const box = range.getBoundingClientRect();
    if (!node.data.trim() || !box.width) continue;
    const holder = node.parentElement.closest("svg, td, th, dt, dd, li, p, .scroll, .doserule");
    const room = holder.getBoundingClientRect(), right = room.left + Math.max(room.width,
      holder.matches(".scroll") ? holder.scrollWidth : 0);
    if (box.left < room.left - 1 || box.right > right + 1) spilt.push(node.data);
    let ground = node.parentElement;
    while (style(ground).backgroundColor == "rgba(0, 0, 0, 0)") ground = ground.parentElement;
    const pair = [style(node.parentElement).color, style(ground).backgroundColor].map(luminance);
    contrast = Math.min(contrast, (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05));
  }
  const overlapping = [];
  for (const chart of page.querySelectorAll("svg")) {
    const labels = [...chart.querySelectorAll("text")].map((label) => [label.textContent, label.getBBox()]);
    labels.forEach(([text, a], index) => labels.slice(0, index).forEach(([other, b]) => {
      const apart = a.x >= b.x + b.width || b.x >= a.x + a.width || Math.abs(a.y - b.y) > 0.7 * a.height;
      if (!apart) overlapping.push([text, other]);
    }));
  }
  return {
    spilt, contrast, overlapping,
    sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    host: [...page.querySelectorAll("#host, #host *")].map((element) =>
      ["color", "background", "font", "margin", "padding", "border"].map((name) => style(element)[name])),
    scripted: page.title == "ran",
  };
}

onload = () => document.querySelector("pre").textContent = JSON.stringify(
  Object.fromEntries([...document.querySelectorAll("iframe")].map((frame) => [frame.name, measure(frame)])));
"""


def chromium(folder, content, *options):
    page = folder / "page.html"
    page.write_text(content, encoding="utf-8")
    arguments = ["chromium", *FLAGS, f"--user-data-dir={folder / 'profile'}", *options, page.as_uri()]
    return subprocess.run(arguments, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    pages = {(kind, width): report(shown_trace(kind)) for kind in KINDS for width in WIDTHS}
    pages["notebook", 900] = NOTEBOOK + notebook_view(shown_trace("three-decisions"))
    pages["empty-notebook", 900] = NOTEBOOK
    script = "<script>document.title = 'ran'</script>"
    pages["script", 900] = report(shown_trace("tie")) + script
    pages["script-without-policy", 900] = script
    frames = [
        f'<iframe name="{name} {width}" width="{width}" srcdoc="{html.escape(content)}"></iframe>'
        for (name, width), content in pages.items()
    ]
    content = f'<!DOCTYPE html><meta charset="utf-8"><pre></pre><script>{MEASURE}</script>{"".join(frames)}'
    dom = chromium(tmp_path_factory.mktemp("screen"), content, "--dump-dom")
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom)[1]))


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("kind", KINDS)
def test_text_is_legible_and_stays_in_its_place(measured, kind, width):
    found = measured[f"{kind} {width}"]
    assert found["spilt"] == []
    assert found["overlapping"] == []
    assert not found["sideways"]
    assert found["contrast"] >= 4.5


def test_the_page_lets_no_script_run(measured):
    assert measured["script-without-policy 900"]["scripted"]
    assert not measured["script 900"]["scripted"]


def test_the_view_is_legible_in_a_dark_notebook_and_leaves_its_styles_alone(measured):
    found = measured["notebook 900"]
    assert found["contrast"] >= 4.5 and found["spilt"] == []
    assert found["host"] == measured["empty-notebook 900"]["host"] != []


@pytest.mark.parametrize("paper", PAPER_WIDTHS)
def test_print_loses_no_figure_and_keeps_within_the_margins(tmp_path, paper):
    reports = [report(shown_trace(kind)) for kind in KINDS]
    bodies = "".join(re.search("<main.*</main>", one, re.DOTALL)[0] for one in reports)
    sheet = f"<style>@page {{ size: {paper} }} main {{ break-before: page }}</style>"
    pdf = tmp_path / "report.pdf"
    head = reports[0].partition("<body>")[0]
    chromium(tmp_path, head + sheet + bodies, "--no-pdf-header-footer", f"--print-to-pdf={pdf}")
    boxes = subprocess.check_output(["pdftotext", "-bbox", pdf, "-"], encoding="utf-8")

    words = re.findall(r'xMin="(.*?)" yMin=".*?" xMax="(.*?)" yMax=".*?">(.*?)</word>', boxes)
    width = float(re.search(r'<page width="(.*?)"', boxes)[1])
    assert width == pytest.approx(PAPER_WIDTHS[paper], abs=1)
    assert min(float(left) for left, _, _ in words) == pytest.approx(MARGIN, abs=1)
    assert max(float(right) for _, right, _ in words) == pytest.approx(width - MARGIN, abs=1)

    def figures(text):
        return Counter(re.findall(r"[0-9a-f]{64}|\d+\.\d+", html.unescape(text)))

    in_tables_and_digests = " ".join(re.findall(r"<tbody>.*?</tbody>|<dd><code>\w+", bodies, re.DOTALL))
    expected = figures(re.sub("<[^>]*>", " ", in_tables_and_digests))
    assert expected.total() > 500
    assert expected - figures(" ".join(word for _, _, word in words)) == Counter()

    pages = subprocess.check_output(["pdftotext", "-layout", pdf, "-"], encoding="utf-8").split("\f")
    firsts = [text for text in pages if text.lstrip().startswith("Dose selection report")]
    assert_first_pages_are_whole(dict(zip(KINDS, firsts, strict=True)))


def assert_first_pages_are_whole(first_pages):
    for kind in ORDINARY:
        assert "true rate is in the range" in " ".join(first_pages[kind].split()), kind
        assert "next cohort could" not in first_pages[kind] and "The rule\n" not in first_pages[kind], kind


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_opens_the_word_file_and_has_the_same_first_page(tmp_path):
    for kind in ORDINARY:
        (tmp_path / f"{kind}.docx").write_bytes(word_report(shown_trace(kind)))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    files = [f"{kind}.docx" for kind in ORDINARY]
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", "pdf", *files], cwd=tmp_path, check=True
    )
    pages = {
        kind: subprocess.check_output(
            ["pdftotext", "-l", "1", tmp_path / f"{kind}.pdf", "-"], encoding="utf-8"
        )
        for kind in ORDINARY
    }
    assert_first_pages_are_whole(pages)
    assert all("DLT rate by" in text for text in pages.values())
