"""Experiments that test the advice commonly given about agent memory. See docs/experiments.md."""
