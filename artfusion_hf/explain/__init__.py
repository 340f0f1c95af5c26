"""Maps of the passages that led to a label, and a measure of whether to believe them."""
