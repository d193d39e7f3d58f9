"""The public selection sets, in the folder that AGENTICA_GRAPH_DATA names."""

import gzip
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentica_graph import HttpController, Operation

SETS = ("restbench-tmdb", "restbench-spotify", "toole-single", "toole-multi", "bfcl-pool")


@dataclass(frozen=True)
class Query:
    text: str
    gold: frozenset[str]

    @property
    def is_held_out(self) -> bool:
        """Half of the queries, by hash, had no part in choosing methods or weights."""
        return hashlib.sha256(self.text.encode()).digest()[-1] % 2 == 1


def load(data: Path, name: str) -> tuple[Sequence[Operation], list[Query]]:
    """A set's functions as a user would have them, and its queries with their gold functions."""
    folder = data / "selection" / name
    functions = _rows(folder, "functions")
    if document := next(folder.glob("openapi.json*"), None):
        operations = HttpController(name, document).operations
        by_route = {(each.method, each.path): each.function for each in operations}
        names = {each["name"]: by_route[each["method"], each["path"]] for each in functions}
    else:
        operations = [
            Operation(each["name"], each["description"], each.get("parameters"), execute=print)
            for each in functions
        ]
        names = {each.function: each.function for each in operations}
    return operations, [
        Query(each["query"], frozenset(names[gold] for gold in each["gold"]))
        for each in _rows(folder, "queries")
    ]


def _rows(folder: Path, name: str) -> list[Any]:
    path = next(folder.glob(f"{name}.jsonl*"))
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines()]
