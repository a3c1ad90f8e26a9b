"""Properties, port contracts, mutants, and drivers for other libraries."""
