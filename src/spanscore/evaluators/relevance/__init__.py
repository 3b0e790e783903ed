"""How well a document answers a query, for `retrieval_relevance`."""
