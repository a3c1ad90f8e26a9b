"""Recall: which of a user's records answer a query, best first (M4, M5).

It takes two steps. A store finds the `candidates`: the best matches by keyword (`bm25`), by meaning
and by date, with their neighbours in the conversation. Then `ranking` orders them by the formula in
`signals`. The ranking sees only the candidates, never all of a user's records.
"""
