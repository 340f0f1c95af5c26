"""The terms of the public corpora that models are often trained on."""

import re

_TERMS = {
    "wiki-?art|artgan|painting-style-classification": (
        "The images are from WikiArt.org, and the labels are the work of its contributors, by way of the lists of Tan, "
        "Chan, Aguirre and Tanaka."
    ),
    "semart": "The images, texts and labels are SemArt's (Garcia and Vogiatzis), from the Web Gallery of Art.",
    "best.?artworks": "The images and labels are from Best Artworks of All Time, on Kaggle.",
}


def research_only_credits(*corpora: str) -> list[str]:
    """The credit for each of these corpora that is known, by its name, to be for non-commercial research only."""
    return [credit for name, credit in _TERMS.items() if re.search(name, " ".join(corpora), re.IGNORECASE)]
