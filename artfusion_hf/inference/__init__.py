"""Loading models and running them over many files."""
