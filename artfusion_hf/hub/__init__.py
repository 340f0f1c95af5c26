"""Model cards and the packaging of built-in models."""
