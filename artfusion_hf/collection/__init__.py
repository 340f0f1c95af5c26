"""A collection's index: search, resemblance, a map, and the curator's decisions."""
