"""A progress bar for a terminal or a notebook."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(label: str, total: int, unit: str, **options: Any) -> "tqdm[Any]":
    # A notebook shows stderr as an error.
    stream = sys.stdout if type(sys.stdout).__module__.startswith("ipykernel") else sys.stderr
    return tqdm(desc=label, total=total, unit=unit, file=stream, **options)
