"""Faults on purpose: a deterministic simulator on the fakes, and scripts for real servers."""
