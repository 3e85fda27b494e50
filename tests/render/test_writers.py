"""One document through each writer."""

import io
import re
import subprocess
import sys
import zipfile

import docx
import pytest
from helpers import EXAMPLES, command
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from parsed_pages import Page, headings, rows
from shown_traces import KINDS, PROTOCOL, shown_trace, with_text_everywhere

import doserule
from doserule.core.errors import printable
from doserule.render import document as doc
from doserule.render import shapes
from doserule.render.rule_view import english_blocks
from doserule.render.terminal_writer import terminal_text


def word(result):
    return docx.Document(io.BytesIO(doserule.word_report(result)))


def word_rows(table):
    return [[" ".join(cell.text.split()) for cell in row.cells] for row in table.rows]


def document_saying(text):
    """Each kind of block, with `text` in 17 places that are shown."""
    blocks = [
        doc.Paragraph([text, " ", doc.Code(text), " ", doc.Strong(text)]),
        doc.Bullets([text, doc.Bullets([text])]),
        doc.Facts([(text, text)]),
        doc.Callout(text, [doc.Paragraph(text)], label=text),
        doc.Sheet(["a", "b"], [[text, doc.Cell(text, "yes")]], text),
        doc.Chart(200, 40, [shapes.Label(5, 20, text)], text, text),
    ]
    return doc.Document(text, [doc.Section(text, blocks)], footer=text)


@settings(max_examples=25)
@given(st.text(st.characters() | st.sampled_from("<>&\"'`\\{}\n\x00\x1b\u202e\ud800"), max_size=12))
def test_any_text_stays_text_in_html_and_in_word(text):
    document, shown = document_saying(f"Ж{text}Ж"), f"Ж{printable(text)}Ж"
    page, plain = (Page(doserule.report(one)).root for one in (document, document_saying("x")))
    assert [one.tag for one in page.all()] == [one.tag for one in plain.all()]
    assert page.all("main")[0].raw.count(shown) == 17
    assert "".join(word(document).element.xpath("//w:t/text()")).count(shown) == 17
    assert all(line.isprintable() for line in terminal_text(document.blocks).split("\n"))


def test_quarto_is_told_to_leave_every_table_alone():
    tables = re.findall("<table[^>]*>", doserule.report(shown_trace("meeting")))
    assert len(tables) > 5 and all('data-quarto-disable-processing="true"' in table for table in tables)


def test_a_footer_cannot_leave_its_place_in_the_stylesheet():
    style = Page(doserule.report(document_saying('"; } body { display: none'))).root.all("style")[0].raw
    assert "display: none" not in style


@pytest.mark.parametrize("kind", KINDS)
def test_word_has_the_pages_headings_tables_and_charts(kind):
    page, file = Page(doserule.report(shown_trace(kind))).root, word(shown_trace(kind))
    for tag, style in (("h1", "Title"), ("h2", "Heading 1"), ("h3", "Heading 2")):
        assert [p.text for p in file.paragraphs if p.style.name == style] == [h.text for h in page.all(tag)]
    tables = [word_rows(table) for table in file.tables if table._tbl.xpath(".//w:tblHeader")]
    assert tables == [[headings(table), *rows(table)] for table in page.all("table")]
    labels = [drawing.xpath(".//*[local-name()='t']/text()") for drawing in file.element.xpath("//w:drawing")]
    assert labels == [[label.raw for label in svg.all("text")] for svg in page.all("svg")]


def test_each_shape_of_a_word_file_has_a_number_of_its_own_and_a_size():
    body = word(shown_trace("meeting")).element
    numbers = body.xpath("//*[local-name()='cNvPr' or local-name()='docPr']/@id")
    assert len(set(numbers)) == len(numbers) > 100
    assert min(map(int, body.xpath("//a:ext/@cx | //a:ext/@cy"))) >= 0


def test_a_word_file_holds_no_link_field_or_macro_of_the_users():
    content = doserule.word_report(with_text_everywhere('HYPERLINK "x" <w:fldSimple/>'))
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        body = etree.fromstring(package.read("word/document.xml"))
        assert not [name for name in package.namelist() if b"External" in package.read(name)]
    assert not body.xpath(
        "//*[local-name()='fldSimple' or local-name()='instrText' or local-name()='hyperlink']"
    )


def test_a_wide_table_goes_on_without_the_rows_that_have_nothing_more():
    names = [f"column_number_{number}" for number in range(12)]
    sheet = doc.Sheet(["dose", *names], [["10", *["1"] * 12], ["20", "1", *[""] * 11]])
    document = doc.Document("", [sheet])
    first, *later = Page(doserule.report(document)).root.all("table")
    assert [name for table in (first, *later) for name in headings(table)[1:]] == names
    assert [len(rows(table)) for table in (first, *later)] == [2, *[1] * len(later)] and later
    assert [len(table.rows) for table in word(document).tables] == [3, *[2] * len(later)]
    text = terminal_text([sheet])
    assert text.count("\n10 ") > text.count("\n20") == 1


def test_the_english_keeps_its_nested_lists():
    assert english_blocks(["If:\n- a, and\n- one of:\n  - b\n  - c\n- d\nThen stop."], str) == [
        doc.Paragraph("If:"),
        doc.Bullets(["a, and", "one of:", doc.Bullets(["b", "c"]), "d"]),
        doc.Paragraph("Then stop."),
    ]


def test_a_rule_has_a_word_file_for_the_protocol():
    rule = doserule.parse(PROTOCOL)
    text = "\n".join(paragraph.text for paragraph in word(rule).paragraphs)
    assert rule.explain().split("\n")[0] in text and rule.digest in text and "select highest dose;" in text


def test_a_report_of_something_else_is_refused():
    with pytest.raises(doserule.DoseRuleError, match="not a str"):
        doserule.report("trace.json")


def test_without_python_docx_word_is_refused_and_no_file_is_written(tmp_path, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("docx", "doserule.render.word"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "docx", None)
    rule, data = EXAMPLES / "neuenschwander.rule", EXAMPLES / "neuenschwander-2008-data.csv"
    done = command("run", rule, "--data", data, "--html", tmp_path / "a.html", "--docx", tmp_path / "a.docx")
    assert done.status == 2 and "doserule[word]" in done.err
    assert not list(tmp_path.iterdir())


def test_a_plain_run_loads_no_writer_of_files():
    rule, data = EXAMPLES / "neuenschwander.rule", EXAMPLES / "neuenschwander-2008-data.csv"
    script = "import sys; from doserule.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, "run", rule, "--data", data], text=True)
    unwanted = {"docx", "doserule.render.html_writer", "doserule.render.trace_report", "doserule.simulation"}
    assert "doserule.render.terminal" in loaded.split() and not unwanted & set(loaded.split())
