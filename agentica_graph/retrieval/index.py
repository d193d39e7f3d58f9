"""The search index of one catalogue. It speaks of operations by their places in it."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..operations import Operation
from .inputs import inputs_of
from .lexical import LexicalIndex
from .ranking import overall, ranked
from .stores import Array
from .suppliers import Suppliers
from .vectors import Vectors, unit
from .words import clauses, gist, spaced

_LONGEST_QUERY = 2000
_MOST_TASKS = 8
# A task's meaning is partly the whole request's: "and close it" says little alone.
_SHARED_MEANING = 0.3


class Index:
    def __init__(self, operations: Sequence[Operation], vectors: Vectors) -> None:
        inputs = [inputs_of(operation) for operation in operations]
        self._size = len(operations)
        self._lexical = LexicalIndex(operations, inputs)
        self._suppliers = Suppliers(operations, inputs)
        self._vectors = vectors
        self._matrix = vectors.of_documents(
            [f"{spaced(each.function)}: {gist(each.description, 400)}" for each in operations]
        )
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for place, operation in enumerate(operations):
            for name in {operation.name, operation.function}:
                self._by_name[name].append(place)

    def search(self, query: str, count: int) -> list[int]:
        """The best matches, each followed by the operations that supply its ids."""
        if len(query) > _LONGEST_QUERY:  # A request stands before or after what was pasted.
            query = f"{query[: _LONGEST_QUERY // 2]}\n{query[-_LONGEST_QUERY // 2 :]}"
        if not query.strip() or not self._size:
            return []
        by_word, by_task = self._lexical.scores(query), self._similarities(query)
        scores = overall(by_word, by_task)
        found = dict.fromkeys(self._named_in(query))
        for place in ranked(by_word, by_task, count):
            if len(found) >= count:
                break
            if self._matrix is not None or scores[place] > 0:
                found |= dict.fromkeys([place, *self._suppliers.best(place, scores)])
        return list(found)[:count]

    def _similarities(self, query: str) -> Array:
        """A row for each task. Each word is embedded once, however many tasks there are."""
        if self._matrix is None:
            return np.zeros((1, self._size), np.float32)
        tasks = clauses(query, _MOST_TASKS)
        vectors = np.stack([self._vectors.of_query(task) for task in tasks])
        whole = unit(np.array([len(task) for task in tasks], np.float32) @ vectors)
        vectors += _SHARED_MEANING * (whole - vectors)
        # Not a matrix product, whose BLAS threads would spin for longer than the work takes.
        similarities: Array = np.vecdot(self._matrix[:, None], vectors).T.copy()
        return similarities

    def _named_in(self, query: str) -> list[int]:
        """Operations given by their exact names, unless the name is just a word in a sentence."""
        names = [word for word in re.findall(r"\w(?:[\w./-]*\w)?", query) if spaced(word) != word]
        return [place for name in (query.strip(), *names) for place in self._by_name.get(name, ())]
