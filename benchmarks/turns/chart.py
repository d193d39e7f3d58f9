"""The targets as bar charts, in colours that read on white and on black alike."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from .peers import TITLES
from .rows import Row, figure

_GREY, _BLUE = "#757d89", "#3f7bea"
_PANEL_WIDTH, _PANEL_HEIGHT = 440, 142
_NAME_WIDTH, _BAR_WIDTH, _LINE = 126, 236, 20


def chart(rows: Sequence[Row]) -> str:
    """Two panels to a line, each on its own scale from zero."""
    width, height = 2 * _PANEL_WIDTH, math.ceil(len(rows) / 2) * _PANEL_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'role="img" font-family="system-ui, sans-serif" font-size="13" fill="{_GREY}">',
        "<title>What a turn costs in each library. Shorter is better.</title>",
    ]
    for place, row in enumerate(rows):
        left, top = place % 2 * _PANEL_WIDTH, place // 2 * _PANEL_HEIGHT
        lines += [f'<g transform="translate({left} {top})">', *_panel(row), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def _panel(row: Row) -> Iterator[str]:
    yield f'<text x="2" y="16" font-size="14" font-weight="600">{escape(row.label)}</text>'
    for place, (name, value) in enumerate(row.values.items()):
        top, length = 27 + place * _LINE, _BAR_WIDTH * value / max(row.values.values())
        style = f' fill="{_BLUE}" font-weight="600"' if name == "ours" else ""
        opacity = {"ours": 1, "floor": 0.4}.get(name, 0.8)
        yield (
            f'<g{style}><text x="2" y="{top + 12}">{TITLES[name]}</text>'
            f'<rect x="{_NAME_WIDTH}" y="{top}" width="{length:.1f}" height="14" rx="2" '
            f'opacity="{opacity}"/>'
            f'<text x="{_NAME_WIDTH + length + 6:.1f}" y="{top + 12}">{figure(value)}</text></g>'
        )
