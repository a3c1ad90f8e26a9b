"""Facts about the user, drawn from what the user said: by rule, or by a model (M1, M3)."""

from refmem.domain.facts.model import EXTRACTION_SCHEMA, extraction_request, parse_extraction
from refmem.domain.facts.rules import facts_by_rule
from refmem.domain.facts.said import Said

__all__ = ["EXTRACTION_SCHEMA", "Said", "extraction_request", "facts_by_rule", "parse_extraction"]
