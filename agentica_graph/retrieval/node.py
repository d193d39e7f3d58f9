"""A `select` node that shows the model a shortlist in place of the catalogue."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from langchain_core.embeddings import Embeddings

from .._base.concurrency import call_function
from .._base.errors import ConfigurationError
from .._base.jsonvalue import JsonObject
from .._calls.catalogue import Catalogue
from .._data.operations import Operation
from .._data.stack import difference
from .._data.state import State, Update
from .._model.exchange import Feedback, Reply, ToolCall
from .._model.internal_tools import REQUEST_FUNCTIONS, SELECT_FUNCTIONS
from .._runtime.context import NodeContext
from ..nodekit import read_need, read_picks
from ..nodes.select import concluded, select_among, situation
from .index import Index
from .shortlist import background, briefly, in_turns, stands_alone
from .vectors import Cache, Vectors

_MOST_SEARCHES = 2
_INDEXES_KEPT = 16
_PARTIAL = (
    "The functions listed are a few of {count}. For a task that none of them fits, call "
    f"{REQUEST_FUNCTIONS.name} to search the rest."
)


class SearchSelect:
    """Selects by search: `Agentica(..., nodes={"select": SearchSelect()})`.

    It builds its index on first use, and again when the catalogue changes. Agents that share it
    and their controllers share the index too.

    Args:
        k: How many functions the model is shown. A catalogue no larger is shown whole.
        embeddings, cache: As for `Retriever`.
    """

    __name__ = "select"  # Its tokens count toward this stage, whatever a plan calls the node.

    def __init__(
        self, k: int = 16, *, embeddings: Embeddings | bool = True, cache: Cache = True
    ) -> None:
        if not isinstance(k, int) or k < 1:
            raise ConfigurationError(f"k must be a whole number from 1 up, not {k!r}.")
        self._k = k
        self._vectors = Vectors(embeddings, cache)
        self._indexes: dict[tuple[int, ...], tuple[Index, Catalogue]] = {}
        self._building = threading.Lock()

    async def __call__(self, state: State, ctx: NodeContext) -> Update:
        if len(ctx.operations) <= self._k:
            return await select_among(ctx.operations, ctx)
        shortlist = await call_function(self._shortlist, ctx)
        return await concluded(await self._pick(shortlist, ctx), ctx)

    async def _pick(self, shortlist: list[Operation], ctx: NodeContext) -> Update:
        """Ask once, and again after a search of the model's or an ill-formed reply."""
        said = Update()
        entries: list[JsonObject] = []
        feedback: list[Feedback] = []
        searches = mistakes = 0
        while True:
            may_search = searches < _MOST_SEARCHES
            reply = await _ask(ctx, shortlist, feedback, may_search)
            said |= ctx.reply(reply)
            wishes = [each for each in reply.calls if may_search and read_need(each)]
            others = [each for each in reply.calls if each not in wishes]
            picks, refused = _read(ctx, replace(reply, calls=others), shortlist)
            if refused and mistakes < ctx.config.retry:
                mistakes += 1
                feedback = [*feedback, refused[0]]
                continue
            entries += difference(picks, entries)
            if not wishes:
                return said | {"select": entries}
            searches += 1
            shortlist = await call_function(self._renewed, shortlist, wishes, ctx)
            feedback = [*feedback, Feedback(wishes[0], _searched(entries), reply.vendor_fields)]

    def _shortlist(self, ctx: NodeContext) -> list[Operation]:
        latest = self._search(ctx.prompt, ctx)
        if ctx.visit.reselecting:
            found = latest
        else:
            texts, called = background(ctx.state["histories"])
            recent = list(filter(None, map(ctx.visit.catalogue.find, called)))
            earlier = in_turns([recent, *(self._search(text, ctx) for text in texts)])
            share = self._k * 2 // 3 if stands_alone(ctx.prompt) else self._k // 3
            found = [*latest[:share], *earlier, *latest]
        # Where little matches, any functions at all show the model what words to search with.
        return list(dict.fromkeys(chain(found, ctx.operations[: self._k])))[: self._k]

    def _renewed(
        self, shortlist: list[Operation], wishes: Sequence[ToolCall], ctx: NodeContext
    ) -> list[Operation]:
        """New hits, and the best of the old ones, which another task of the request may need."""
        found = in_turns(self._search(read_need(wish), ctx) for wish in wishes)
        kept = shortlist[: self._k // 2]
        return list(dict.fromkeys([*found[: self._k * 3 // 4 + 1], *kept]))

    def _search(self, query: str, ctx: NodeContext) -> list[Operation]:
        places = self._index_of(ctx.visit.catalogue).search(query, self._k)
        return [ctx.operations[place] for place in places]

    def _index_of(self, catalogue: Catalogue) -> Index:
        key = tuple(map(id, catalogue.groups))  # safe, as the catalogue is kept with its index
        if (kept := self._indexes.get(key)) is None:
            with self._building:
                if (kept := self._indexes.get(key)) is None:
                    kept = Index(catalogue.operations, self._vectors), catalogue
                    if len(self._indexes) >= _INDEXES_KEPT:
                        del self._indexes[next(iter(self._indexes))]
                    self._indexes[key] = kept
        return kept[0]


async def _ask(
    ctx: NodeContext, shortlist: Sequence[Operation], feedback: Sequence[Feedback], may_search: bool
) -> Reply:
    partial = _PARTIAL.format(count=len(ctx.operations)) if may_search else ""
    return await ctx.aask(
        tools=[SELECT_FUNCTIONS, REQUEST_FUNCTIONS] if may_search else [SELECT_FUNCTIONS],
        listed=map(briefly, shortlist),
        note=f"{partial} {situation(ctx)}".strip(),
        feedback=feedback,
        stream=True,
    )


def _read(
    ctx: NodeContext, reply: Reply, shortlist: Sequence[Operation]
) -> tuple[list[JsonObject], list[Feedback]]:
    """The stack entries that a reply names, and feedback on its calls that are wrong."""
    read = [(call, *read_picks(ctx, call, SELECT_FUNCTIONS, shortlist)) for call in reply.calls]
    refused = [
        Feedback(call, " ".join([*problems, "Try again, in full."]), reply.vendor_fields)
        for call, _, problems in read
        if problems
    ]
    return [entry for _, entries, _ in read for entry in entries], refused


def _searched(entries: Sequence[JsonObject]) -> str:
    picked = ", ".join(entry["operation"]["name"] for entry in entries)
    return "The list of functions now has the best matches." + (
        f" Already picked: {picked}." if picked else ""
    )
