"""The model, its processor and its pipeline. Saved models carry these files, so they import nothing else of ours."""
