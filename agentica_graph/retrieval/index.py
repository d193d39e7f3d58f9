"""The search index of one catalogue. It speaks of operations by their places in it.

A score is the cosine similarity of the embeddings (meanings.py), plus BM25 (lexical.py). People
name an effect, and APIs a resource and a field, so fields.py, resources.py and priors.py add to it:
in full for a brief request, and ever less for a longer one. The stemming and the priors are for
English. A request is split into tasks at sentences and at "and" or "then", and no task crowds out
the others.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._data.operations import Operation
from .effects import Effect, asking, effect_of
from .initials import Initials
from .inputs import inputs_of
from .lexical import LexicalIndex
from .meanings import SHARED, Meanings
from .priors import Priors
from .ranking import Ranking
from .resources import Resources
from .stores import Array
from .suppliers import Suppliers
from .vectors import Vectors
from .words import clauses, spaced, terms

_LONGEST_QUERY = 2000
_MOST_TASKS = 8
# A request of up to this many terms leaves much to guess, from its mood, fields and resources.
# A longer one says what it wants, and such guesses soon do more harm than good.
_BRIEF = 6
# A supplier comes this many hits after its own: the first places are for what the request may
# mean. It waits longer where the request seems to give an id, as in "#41" or "acme/website".
_WAIT, _WAIT_WITH_AN_ID = 3, 7
_WAIT_BETWEEN_SUPPLIERS = 2
_ID = re.compile(r"\d|\w/\w")


class Hit(NamedTuple):
    """`lead` is how far it scores above the rest. It `is_first` for one of the query's tasks."""

    place: int
    lead: float
    is_first: bool
    suppliers: Sequence[int]
    deletes: bool


class Index:
    def __init__(self, operations: Sequence[Operation], vectors: Vectors) -> None:
        effects = list(map(effect_of, operations))
        inputs = [
            inputs_of(operation, nested=effect is Effect.UPDATE)
            for operation, effect in zip(operations, effects, strict=True)
        ]
        self._size = len(operations)
        self._deletes = [effect is Effect.DELETE for effect in effects]
        self._lexical = LexicalIndex(operations, inputs)
        self._suppliers = Suppliers(operations, inputs, effects)
        self._initials = Initials(operations)
        self._resources = Resources(operations)
        self._priors = Priors(inputs, effects, self._resources.sizes)
        has_meanings = operations and vectors.are_available()
        self._meanings = Meanings(operations, inputs, effects, vectors) if has_meanings else None
        self._by_name: dict[str, list[int]] = defaultdict(list)
        for place, operation in enumerate(operations):
            for name in {operation.name, operation.function}:
                self._by_name[name].append(place)
        # Each turn searches for the message of the turn before, too.
        self._remembered = lru_cache(maxsize=256)(self._search)

    def __len__(self) -> int:
        return self._size

    def search(self, query: str, count: int) -> Sequence[int]:
        """The best matches, and soon after each the operations that supply its ids."""
        wait = _WAIT_WITH_AN_ID if _ID.search(_ends_of(query)) else _WAIT
        turns: list[tuple[int, int]] = []
        for rank, hit in enumerate(self.hits(query, count)):
            turns.append((rank, hit.place))
            turns += zip(itertools.count(rank + wait, _WAIT_BETWEEN_SUPPLIERS), hit.suppliers)
        places = [place for _, place in sorted(turns, key=lambda turn: turn[0])]
        return tuple(dict.fromkeys([*self.named_in(query), *places]))[:count]

    def hits(self, query: str, count: int) -> Sequence[Hit]:
        """The best matches, best first."""
        query = _ends_of(query)
        return self._remembered(query, count) if query.strip() and self._size else ()

    def guesses(self, query: str, count: int) -> Sequence[int]:
        """The likeliest operations, even of those that share no word with the query."""
        ranking = self._ranking(_ends_of(query).strip() or "?")
        return list(ranking.best(count, by_words=False))

    def _search(self, query: str, count: int) -> Sequence[Hit]:
        ranking = self._ranking(query)
        places = list(ranking.best(count, by_words=self._meanings is None))
        return [
            Hit(place, *standing, self._suppliers.best(place, ranking.scores), self._deletes[place])
            for place, standing in zip(places, ranking.standing(places), strict=True)
        ]

    def _ranking(self, query: str) -> Ranking:
        tasks = clauses(self._initials.spelt_out(query), _MOST_TASKS)
        asks = np.array(list(map(asking, tasks)), np.float32)
        brevity = min(1, _BRIEF / max(1, len(terms(query)))) ** 2
        priors = self._priors.of(asks)
        meanings = (
            self._meanings.of(tasks, asks, brevity) if self._meanings else np.zeros_like(priors)
        )
        return Ranking(meanings, *self._words(tasks), priors, self._resources, brevity)

    def _words(self, tasks: Sequence[str]) -> tuple[Array, Array]:
        own = [set(terms(task)) for task in tasks]
        known = sorted(term for term in set().union(*own) if term in self._lexical)
        emphasis = [[1 if term in task_terms else SHARED for term in known] for task_terms in own]
        return self._lexical.matches(known), np.array(emphasis, np.float32)

    def named_in(self, query: str) -> list[int]:
        """Operations given by their exact names, unless the name is just a word in a sentence."""
        query = _ends_of(query)
        words = re.findall(r"\w(?:[\w./-]*\w)?", query)
        names = [word for word in words if word in self._by_name and spaced(word) != word]
        return [place for name in (query.strip(), *names) for place in self._by_name.get(name, ())]


def _ends_of(query: str) -> str:
    """A request stands before or after what was pasted."""
    if len(query) <= _LONGEST_QUERY:
        return query
    return f"{query[: _LONGEST_QUERY // 2]}\n{query[-_LONGEST_QUERY // 2 :]}"
