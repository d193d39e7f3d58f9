"""Read a folder of Markdown files that replace the default prompts."""

import os
from pathlib import Path

from .._base.errors import ConfigurationError
from .._base.roles import STAGES

PROMPT_NAMES = ("common", *STAGES)


def read_pack(folder: str | os.PathLike[str]) -> dict[str, str]:
    """The prompts in a folder, by file name. A README there is not one of them."""
    paths = [
        path
        for path in Path(folder).glob("*.[mM][dD]")
        if path.stem.lower() != "readme" and not path.name.startswith(".")
    ]
    if not paths:
        raise ConfigurationError(
            f"There are no prompts in {os.fspath(folder)!r}. Pass a dict, or a folder with any of "
            f"{', '.join(f'{name}.md' for name in PROMPT_NAMES)}."
        )
    return {path.stem.lower(): _read(path) for path in paths}


def _read(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise ConfigurationError(f"{path} is not UTF-8. Save it again as UTF-8.") from None
    if not text:
        raise ConfigurationError(f"{path} is empty. To keep the default prompt, delete the file.")
    return text
