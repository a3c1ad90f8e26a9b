"""The stores that keep their data in SQL tables.

`lookups` reads a user's rows for the domain's rules, and `effects` writes what those decide.
`sqlite/` has all that is particular to one database.
"""
