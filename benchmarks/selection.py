"""Recall@10 of `Retriever` on the public selection sets: `python -m benchmarks.selection`."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import numpy as np

from agentica_graph import Operation
from agentica_graph.retrieval import LocalEmbeddings, Retriever

from .openapi_data import data_folder
from .selection_data import SETS, Query, load

K = 10

Search = Callable[[str, int], Iterable[Operation]]


def embeddings_alone(operations: Sequence[Operation], model: LocalEmbeddings) -> Search:
    """The baseline: the nearest vectors of `name: description`."""
    texts = [f"{each.function}: {each.description}" for each in operations]
    matrix = np.array(model.embed_documents(texts))

    def search(query: str, k: int) -> list[Operation]:
        nearest = np.argsort(-np.vecdot(matrix, model.embed_query(query)))
        return [operations[place] for place in nearest[:k]]

    return search


def recall(search: Search, query: Query) -> float:
    return len(query.gold & {each.function for each in search(query.text, K)}) / len(query.gold)


def main() -> None:
    model = LocalEmbeddings(threads=1)
    rows: dict[str, list[float]] = {}
    for name in SETS:
        operations, queries = load(data_folder(), name)
        methods = {
            "Embeddings alone": embeddings_alone(operations, model),
            "Words alone": Retriever(operations, embeddings=False).search,
            "Retriever": Retriever(operations, embeddings=model).search,
        }
        for method, search in methods.items():
            found = [(query, recall(search, query)) for query in queries]
            parts = {
                "all": [share for _, share in found],
                "tuning half": [share for query, share in found if not query.is_held_out],
                "held-out half": [share for query, share in found if query.is_held_out],
            }
            for part, shares in parts.items():
                rows.setdefault(f"{method} | {part}", []).append(100 * fmean(shares))
    print(f"| Method | Queries | {' | '.join(SETS)} | mean |")
    print("|---|---" + "|--:" * (len(SETS) + 1) + "|")
    for label, scores in rows.items():
        print(f"| {label} | {' | '.join(f'{score:.1f}' for score in [*scores, fmean(scores)])} |")


if __name__ == "__main__":
    main()
