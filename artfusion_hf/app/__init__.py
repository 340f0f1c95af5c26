"""The Gradio pages: the demo, and the review of a collection."""
