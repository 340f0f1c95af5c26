"""Comparisons of variants over several seeds, with their statistics and reports."""
