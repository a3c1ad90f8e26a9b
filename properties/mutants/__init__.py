"""Memories that are wrong on purpose, each in one way that real libraries are.

A check that no mutant fails might be unable to fail. To see one caught:

    refmem conform --strict --only C2 --subject properties.mutants.window:CutsBetweenMessages

Mutants that need chance to show their fault are in `chaos/mutants.py`.
"""


def breaks(rule):
    """Name the rule that a mutant must fail."""

    def mark(mutant):
        mutant.rule = rule
        return mutant

    return mark
