"""Whether an operation reads or writes, and which of the two a request is after."""

import re
from enum import Enum, auto

from .._data.operations import Operation
from .words import gist, terms

SEARCH_VERBS = frozenset(terms("search find lookup"))
LIST_VERBS = SEARCH_VERBS | frozenset(terms("list index browse query"))
READ_VERBS = LIST_VERBS | frozenset(terms("get read fetch show view all"))
_UPDATE_VERBS = frozenset(terms("update edit modify patch change set replace"))
_DELETE_VERBS = frozenset(terms("delete remove"))
_WRITE_VERBS = _UPDATE_VERBS | _DELETE_VERBS | frozenset(terms("create add"))
# They say what is done to a resource, and are no part of its name.
PLAIN_VERBS = _WRITE_VERBS | frozenset(terms("get list"))

_COURTESY = re.compile(
    r"(?:(?:and|then|also|now|ok|hi|hey|hello|please|just|(?:can|could|would|will) you"
    r"|i(?: want| need| would like|['\u2019]d like) to)\b\W*)*"
)
_MAY_BE_EITHER = re.compile(
    r"(?:how (?:do|can|to)|is it possible|can|get(?! rid)|give me|check"
    r"|when(?! (?:is|was|are|were|do|does|did|will)\b)(?= ))\b"
)
_QUESTION = re.compile(
    r"(?:wh(?:at|ats|ich|o|ose|ere|en|y)|how|is|are|was|were|did|does|do (?:i|we|you|they)|has"
    r"|have (?:i|we|you|they)|any\w*|show|list|find|search|look|see|know|tell me|read|view|fetch"
    r"|retrieve)\b"
)


class Effect(Enum):
    READ = auto()
    UPDATE = auto()
    DELETE = auto()
    OTHER_WRITE = auto()
    UNKNOWN = auto()

    @property
    def writes(self) -> bool:
        return self in (Effect.UPDATE, Effect.DELETE, Effect.OTHER_WRITE)


def effect_of(operation: Operation) -> Effect:
    """Some APIs search by POST, and few functions are marked read-only. Their verbs tell."""
    method = operation.method
    if operation.read_only or method == "GET":
        return Effect.READ
    name, summary = terms(operation.function), terms(gist(operation.description, 40))[:1]
    if not (LIST_VERBS if method else READ_VERBS).isdisjoint([*name[:1], *summary]):
        return Effect.READ
    verb = next((word for word in [*name, *summary] if word in _WRITE_VERBS), None)
    if method == "DELETE" or verb in _DELETE_VERBS:
        return Effect.DELETE
    if verb:
        return Effect.UPDATE if verb in _UPDATE_VERBS else Effect.OTHER_WRITE
    if method in ("PUT", "PATCH") or (operation.path or "").endswith("}"):
        return Effect.UPDATE
    return Effect.OTHER_WRITE if method or operation.destructive else Effect.UNKNOWN


def asking(task: str) -> float:
    """1 for a question, 0 for an order or a statement, and a half where it may be either."""
    text = task.casefold().strip()
    opening = _COURTESY.sub("", text, count=1)
    # The openings are English. Another alphabet gives no sign either way.
    if _MAY_BE_EITHER.match(opening) or (opening[:1].isalpha() and not opening[:1].isascii()):
        return 0.5
    if _QUESTION.match(opening):
        return 1
    return 0.5 if text.endswith("?") and opening == text else 0
