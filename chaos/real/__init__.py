"""Faults on real servers, which each scenario starts and stops itself."""
