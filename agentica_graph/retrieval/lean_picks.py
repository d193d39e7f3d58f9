"""Which hits `plans.lean` shows: each signature is paid for in every later request.

The numbers were tuned with `python -m benchmarks.bill --set tuning`.
"""

import math
from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import NamedTuple

from .index import Hit, Index
from .shortlist import in_turns

# A user's words find the right function less often than the model's, so a hit must stand out.
_LEAD_OF_A_FIRST, _LEAD_OF_A_RUNNER_UP = 2.6, 3
_RUNNERS_UP = 2
_HITS_FOR_A_MESSAGE = 6

_SIGNATURES_FOR_A_NEED = 2
_LINES_FOR_A_SEARCH = 8
_MOST_NEEDS = 8
_DEEPEST = 64


class Shown(NamedTuple):
    """Places in the catalogue."""

    signatures: list[int]
    lines: list[int]


def for_message(index: Index, message: str) -> Shown:
    # A small model that is asked to close an issue takes the offer to delete it.
    found = index.hits(message, _HITS_FOR_A_MESSAGE)
    hits = [hit for hit in found if hit.is_first or not hit.deletes]
    scale = min(1, math.sqrt(len(index)) / 10)  # among few functions, none can lead by much
    best = [
        hit
        for rank, hit in enumerate(hits)
        if (hit.is_first and hit.lead >= _LEAD_OF_A_FIRST * scale)
        or (rank <= _RUNNERS_UP and hit.lead >= _LEAD_OF_A_RUNNER_UP * scale)
    ]
    others = [hit.place for hit in hits] if best else []
    signatures = [*index.named_in(message), *_with_suppliers(best)]
    return Shown(list(dict.fromkeys(signatures)), [*_suppliers(best), *others])


def for_needs(index: Index, needs: Sequence[str], is_known: Callable[[int], bool]) -> Shown:
    """Each search also brings new names, so that every function can be reached."""
    rankings = [index.hits(need, _DEEPEST) for need in needs[:_MOST_NEEDS]]
    best = [hits[:_SIGNATURES_FOR_A_NEED] for hits in rankings]
    named = (place for need in needs for place in index.named_in(need))
    signatures = dict.fromkeys(chain(named, *map(_with_suppliers, best)))
    further = in_turns([hit.place for hit in hits] for hits in rankings)
    rest = dict.fromkeys(chain(*map(_suppliers, best), further, range(len(index))))
    new = (place for place in rest if place not in signatures and not is_known(place))
    return Shown(list(signatures), list(islice(new, _LINES_FOR_A_SEARCH)))


def _with_suppliers(hits: Sequence[Hit]) -> list[int]:
    """Those of the best hit come with signatures; those of the others get lines."""
    return [*(hit.place for hit in hits), *_suppliers(hits[:1])]


def _suppliers(hits: Sequence[Hit]) -> list[int]:
    return [place for hit in hits for place in hit.suppliers]
