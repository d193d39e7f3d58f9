"""Colours that read on white and on black alike: an image cannot know its page's theme."""

from .diagram import Kind

GREY = "#757d89"
BLUE = "#3f7bea"
GREEN = "#1f9460"
RED = "#e0474c"

FILLS: dict[Kind, str] = {
    "model": "#3568d4",
    "plain": "#5c6675",
    "effect": "#17805a",
    "yours": "#b85c0a",
    "fallback": GREY,
    "terminal": GREY,
}
MEANINGS: dict[Kind, str] = {
    "model": "asks the model",
    "effect": "has effects",
    "yours": "your node",
}
