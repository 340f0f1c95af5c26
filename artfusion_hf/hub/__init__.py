"""Model cards, export, publishing, and the packaging of built-in models."""
