"""Cases of the Berkeley Function Calling Leaderboard (Gorilla project, Apache-2.0), by value."""

import gzip
import hashlib
import json
import os
import re
from itertools import chain, zip_longest
from pathlib import Path

CATEGORIES = ("simple", "multiple", "parallel", "irrelevance")
OPTIONAL = ""


def category_of(case):
    """A live case counts with its kind, and parallel_multiple with parallel."""
    return case["category"].removeprefix("live_").partition("_")[0]


def load():
    """The cases in a fixed shuffle that takes the categories in turn."""
    folder = os.environ.get("AGENTICA_GRAPH_DATA")
    if not folder:
        raise SystemExit("Set AGENTICA_GRAPH_DATA to the folder that holds bfcl/cases.jsonl.gz.")
    with gzip.open(Path(folder, "bfcl", "cases.jsonl.gz"), "rt", encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    cases.sort(key=lambda case: hashlib.sha256(case["id"].encode()).digest())
    groups = [[case for case in cases if category_of(case) == name] for name in CATEGORIES]
    return list(filter(None, chain.from_iterable(zip_longest(*groups))))


def is_right(calls, answers):
    """Whether the calls, each `[name, arguments]`, pair off with the answers in some order."""
    if not calls or len(calls) != len(answers):
        return not calls and not answers
    (name, arguments), *rest = calls
    return any(
        name in answer
        and _has_accepted_members(arguments, answer[name])
        and is_right(rest, [*answers[:place], *answers[place + 1 :]])
        for place, answer in enumerate(answers)
    )


def _has_accepted_members(given, accepted):
    return given.keys() <= accepted.keys() and all(
        any(_is_same(given[key], value) for value in values) if key in given else OPTIONAL in values
        for key, values in accepted.items()
    )


def _is_same(given, wanted):
    if isinstance(wanted, dict):
        lists = {key: each if isinstance(each, list) else [each] for key, each in wanted.items()}
        return isinstance(given, dict) and _has_accepted_members(given, lists)
    if isinstance(wanted, list):
        is_alike = isinstance(given, list) and len(given) == len(wanted)
        return is_alike and all(map(_is_same, given, wanted))
    if isinstance(wanted, str):
        return isinstance(given, str) and _plain(given) == _plain(wanted)
    return given == wanted and isinstance(given, bool) == isinstance(wanted, bool)


def _plain(text):
    """The leaderboard compares text without regard to case, spaces and some punctuation."""
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')
