import pytest

from artfusion_hf import ArtFusionNetProcessor, UserError, load_model
from artfusion_hf.explain.explainer import Explainer

from ..helpers import COLOURS, picture, record


def test_a_word_weighs_what_the_whole_model_loses_without_it(trained_with_text):
    model, painting = load_model(trained_with_text), picture(0, COLOURS["Cubism"])
    explainer, processor = Explainer(model), ArtFusionNetProcessor.from_config(model.config)
    texts = ["No 3: soup, guitar. SOUP!", "No 3: , guitar. !", "3: soup, guitar. SOUP!"]
    logits = model(**processor([painting] * 3, texts, return_tensors="pt")).logits.detach()
    whole, no_soup, no_no = (logits[:, 2] - logits[:, 1]).tolist()

    words = dict(explainer.words(painting, texts[0], "Pop_Art", "Cubism"))
    assert set(words) == {"No", "3", "soup", "guitar"}
    assert [words["soup"], words["No"]] == pytest.approx([whole - no_soup, whole - no_no], abs=0.1)
    assert max(abs(whole - no_soup), abs(whole - no_no)) > 0.2
    probability = explainer.explain(painting, target="Pop_Art", text=texts[0]).probability
    assert probability == pytest.approx(logits.softmax(dim=1)[0, 2].item(), abs=0.03)
    assert explainer.words(painting, "?!") == explainer.words(painting, "") == []
    with pytest.raises(UserError, match="at most 1,000"):
        explainer.words(painting, "soup " * 1001)


def test_the_command_charts_the_words_and_refuses_text_that_a_model_cannot_read(
    artfusion, trained, trained_with_text, tmp_path
):
    picture(0).save(tmp_path / "a.png")
    arguments = "explain", tmp_path / "a.png", "--output", tmp_path / "why", "--text", r"guitar $\frac$ 絵"
    assert artfusion(*arguments, "--model", trained)[0] == 2
    status, stdout, _ = artfusion(*arguments, "--model", trained_with_text)
    assert status == 0 and "guitar" in stdout and (tmp_path / "why" / "words.png").exists()
    assert len(record(tmp_path / "why", "explanation.json")["words"]) == 3
