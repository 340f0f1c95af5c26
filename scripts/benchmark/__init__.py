"""Times us and our peers side by side. Run `python -m scripts.benchmark --help` from the repository."""
