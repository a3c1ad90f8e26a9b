"""What tests/test_docs.py needs to read a Markdown page and do as it says."""
