"""HTML as a tree that tests can ask about."""

from html.parser import HTMLParser
from typing import NamedTuple


class Element(NamedTuple):
    tag: str
    attributes: dict
    children: list

    def all(self, tag=None, kind=None):
        found = []
        for child in self.children:
            if isinstance(child, Element):
                if tag in (None, child.tag) and kind in (None, *child.attributes.get("class", "").split()):
                    found.append(child)
                found += child.all(tag, kind)
        return found

    @property
    def raw(self):
        return "".join(child if isinstance(child, str) else child.raw for child in self.children)

    @property
    def text(self):
        return " ".join(self.raw.split())


class Page(HTMLParser):
    """Parses strictly: every element must be closed in turn."""

    def __init__(self, html):
        super().__init__()
        self.open = [Element("", {}, [])]
        self.feed(html)
        (self.root,) = self.open

    def handle_starttag(self, tag, attributes):
        element = Element(tag, dict(attributes), [])
        self.open[-1].children.append(element)
        if tag not in ("meta", "col"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def rows(table):
    return [[cell.text for cell in row.all("th") + row.all("td")] for row in table.all("tbody")[0].all("tr")]


def headings(table):
    return [heading.text for heading in table.all("thead")[0].all("th")]
