"""The stores that keep their data in SQL tables."""
