"""Find functions by search, for catalogues too large to show to a model."""

from .embeddings import LocalEmbeddings
from .node import SearchSelect
from .retriever import Retriever

__all__ = ["LocalEmbeddings", "Retriever", "SearchSelect"]
