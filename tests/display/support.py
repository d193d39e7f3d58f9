"""Read pictures and pages as a viewer would."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

from agentica_graph import build_graph
from agentica_graph.display.palette import BLUE
from agentica_graph.testing import ScriptedModel

SVG = "{http://www.w3.org/2000/svg}"
MARKUP = """<script>alert(1)</script><img src=x onerror="alert(2)">&amp; '$5 or $6' ]]>"""


def builder(**options):
    return build_graph(ScriptedModel(), **options)


def idle(state):
    return None


def svg_words(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def taken_conditions(svg):
    groups = ElementTree.fromstring(svg).iter(f"{SVG}g")
    return {text.text for g in groups if g.get("fill") == BLUE for text in g.iter(f"{SVG}text")}


class Page(HTMLParser):
    """An object's HTML: its `text`, the `open_text` that is not folded away, and its elements."""

    def __init__(self, shown):
        super().__init__()
        self.text = self.open_text = ""
        self.elements, self._open = [], []
        self.feed(shown._repr_mimebundle_()["text/html"])
        assert not self._open

    @property
    def picture(self):
        (source,) = (attributes["src"] for name, attributes in self.elements if name == "img")
        return base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")).decode()

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag != "img":
            self._open.append(tag)

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        self.text += data
        if self._open.count("details") == self._open.count("summary"):
            self.open_text += data
