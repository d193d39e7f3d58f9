"""A catalogue to search, and embeddings that need no download."""

import zlib

from langchain_core.embeddings import Embeddings

from agentica_graph import Operation

SYNONYMS = {"reimburse": "refund", "parcel": "shipment"}


class WordEmbeddings(Embeddings):
    """Counts words, a few synonyms as one, and keeps the documents that it was given."""

    def __init__(self, seed=0):
        self.seed, self.documents = seed, []

    def embed_query(self, text):
        vector = [0.0] * 512
        for word in text.lower().replace(":", " ").replace(".", " ").split():
            vector[zlib.crc32(SYNONYMS.get(word, word).encode(), self.seed) % 512] += 1
        return vector

    def embed_documents(self, texts):
        self.documents += texts
        return [self.embed_query(text) for text in texts]


def function(name, description="", *required, **options):
    schema = {
        "type": "object",
        "properties": {each: {} for each in required},
        "required": list(required),
    }
    return Operation(name, description, schema, execute=lambda arguments: "ok", **options)


def route(name, method, path, description="", **options):
    return function(name, description, method=method, path=path, **options)


def filler(count, subject="gadget"):
    return [function(f"tune_{subject}_{n}", f"Tune {subject} number {n}.") for n in range(count)]


def catalogue():
    return [
        *filler(40),
        function("refund_payment", "Refund a payment."),
        function("track_shipment", "Tell where a shipment is."),
        function("send_email", "Send an email."),
        function("cancel_order", "Cancel a purchase.", "order_id"),
        function("list_orders", "Show what was bought."),
    ]


def names(operations):
    return [operation.name for operation in operations]
