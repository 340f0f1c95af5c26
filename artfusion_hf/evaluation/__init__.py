"""Metrics, their intervals, and reports."""
