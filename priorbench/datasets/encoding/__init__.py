"""Sentence embeddings of documents, from a pretrained model or from a caller's own object."""
