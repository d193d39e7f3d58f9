"""Merge what words and meanings say into one order."""

from collections.abc import Iterator

import numpy as np

from .stores import Array

# The best match by words is worth this much cosine similarity.
_WORDS = 0.2
# How much less a word, and a task, count once a hit has answered to them.
_WORD_FADING = 0.2
_TASK_FADING = 0.04
_SPARE_CANDIDATES = 40


def overall(by_word: Array, by_task: Array) -> Array:
    scores: Array = by_task.max(axis=0) + _WORDS * _scaled(by_word.sum(axis=0))
    return scores


def ranked(by_word: Array, by_task: Array, count: int) -> Iterator[int]:
    """The best columns, in order. Each pick favours the parts of the request not yet covered.

    Args:
        by_word: How well each word of the request (a row) matches each operation (a column).
        by_task: How near in meaning each task of the request is to each operation.
    """
    words = by_word.sum(axis=0)
    size = min(count + _SPARE_CANDIDATES, len(words))
    best = np.argpartition(by_task + _WORDS * _scaled(words), -size, axis=1)[:, -size:]
    places = np.unique(best)
    by_word, by_task = by_word[:, places], by_task[:, places]
    fading = 1 - _WORD_FADING * by_word / np.maximum(by_word.max(axis=1, keepdims=True), 1e-9)
    weights = np.ones(len(by_word), np.float32)
    for _ in range(min(count, len(places))):
        scores = by_task + _WORDS * _scaled(weights @ by_word)
        task, pick = divmod(int(scores.argmax()), len(places))
        yield int(places[pick])
        weights *= fading[:, pick]
        by_task[task] -= _TASK_FADING
        by_task[:, pick] = -np.inf


def _scaled(scores: Array) -> Array:
    return scores / max(float(scores.max()), 1e-9)
