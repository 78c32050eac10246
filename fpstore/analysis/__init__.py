"""Answers from stored classes and counts: patterns, rules, recommendations and comparisons. No I/O."""
