"""Sources in, one DatasetDict out."""
