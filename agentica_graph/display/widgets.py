"""Small pieces of HTML. Styles are inline and translucent, so they suit any notebook and theme."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from .markup import Markup, tag
from .palette import GREY

_FONTS = "Menlo,Consolas,monospace"
RULE = "1px solid rgba(128,128,128,0.25)"
_TINT = "rgba(128,128,128,0.12)"
_ONE_LINE, _MOST_CHARACTERS = 60, 200_000


def page(*children: str) -> Markup:
    # Without the classes, a notebook sets "$5 or $6" as a formula.
    style = "font-size:13px;line-height:1.5;text-align:left"
    return tag("div", *children, class_="tex2jax_ignore mathjax_ignore", style=style)


def line(*children: str) -> Markup:
    return tag("div", *children, style="margin:2px 0")


def words(text: str) -> Markup:
    return tag("span", clipped(text), style="white-space:pre-wrap;overflow-wrap:anywhere")


def coloured(colour: str, *children: str) -> Markup:
    return tag("span", *children, style=f"color:{colour}")


def muted(*children: str) -> Markup:
    return coloured(GREY, *children)


def code(text: str) -> Markup:
    style = f"font-family:{_FONTS};font-size:12px;overflow-wrap:anywhere"
    return tag("span", text, style=style)


def chip(text: str, colour: str) -> Markup:
    style = f"background-color:{colour};color:#fff;border-radius:5px;padding:1px 7px"
    return tag("span", text, style=f"{style};font-weight:600;white-space:nowrap")


def bar(share: float, colour: str, full: int = 80) -> Markup:
    size = f"width:{max(2, round(share * full))}px;height:7px;border-radius:3px"
    return tag("span", style=f"display:inline-block;{size};background-color:{colour}")


def block(*children: str) -> Markup:
    style = (
        f"font-family:{_FONTS};font-size:12px;line-height:1.45;white-space:pre-wrap;"
        f"overflow-wrap:anywhere;background-color:{_TINT};border-radius:5px;padding:6px 9px;"
        "margin:3px 0;max-height:420px;overflow:auto"
    )
    return tag("div", *children, style=style)


def folded(summary: str, *children: str) -> Markup:
    return tag("details", tag("summary", summary, style="cursor:pointer"), *children)


def json_text(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def json_block(value: Any) -> Markup:
    return block(clipped(json_text(value, indent=2)))


def json_value(value: Any, gist: str | None = None) -> Markup:
    """A short value whole; a long one by its start or its `gist`, with the rest folded away."""
    text = gist or json_text(value)
    if len(text) > _ONE_LINE:
        return folded(code(f"{text[: _ONE_LINE - 10]}…"), json_block(value))
    return folded(code(text), json_block(value)) if gist else code(text)


def clipped(text: str) -> str:
    if len(text) <= _MOST_CHARACTERS:
        return text
    return f"{text[:_MOST_CHARACTERS]}… ({len(text) - _MOST_CHARACTERS:,} more characters)"


def table(
    rows: Iterable[Sequence[str]], head: Sequence[str] = (), *, numbers: bool = False
) -> Markup:
    """With `numbers`, the columns after the first are set to the right."""

    def row(name: str, cells: Sequence[str]) -> Markup:
        style = f"vertical-align:top;padding:4px 10px;border-bottom:{RULE};max-width:none"
        aligned = (
            tag(name, cell, style=f"{style};text-align:{'right' if numbers and place else 'left'}")
            for place, cell in enumerate(cells)
        )
        return tag("tr", *aligned, style="background-color:transparent")

    heading = [row("th", head)] if head else []
    style = "border-collapse:collapse;font-size:13px;margin:0;table-layout:auto;color:inherit"
    return tag("table", *heading, *(row("td", cells) for cells in rows), style=style)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
