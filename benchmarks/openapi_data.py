"""The public OpenAPI documents, in the folder that AGENTICA_GRAPH_DATA names."""

import json
import os
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def data_folder() -> Path:
    if not (folder := os.environ.get("AGENTICA_GRAPH_DATA")):
        sys.exit("Set AGENTICA_GRAPH_DATA to the folder of public data sets.")
    return Path(folder)


def documents(data: Path, scratch: Path) -> Iterator[tuple[dict[str, Any], Path]]:
    """Each entry of the manifest, with the file to open. Archives are unpacked in `scratch`."""
    for entry in json.loads((data / "openapi/manifest.json").read_text()):
        path = data / "openapi" / entry["file"]
        if "entry" in entry:
            with tarfile.open(path) as archive:
                archive.extractall(scratch / path.name, filter="data")
            path = next((scratch / path.name).rglob(entry["entry"]))
        yield entry, path
