import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoProcessor

import artfusion_hf
from artfusion_hf import ArtFusionNetForMultimodalClassification, ArtFusionNetMultimodalConfig, ArtFusionNetProcessor
from artfusion_hf.models.decision_fusion import DecisionFusion
from artfusion_hf.models.heads import Head
from artfusion_hf.models.text_limits import MAX_TEXT_CHARACTERS
from artfusion_hf.models.text_windows import windows

from ..helpers import picture, pixels, tiny_model

TEXT_BRANCHES = [{}, {"text_architecture": "textcnn"}, {"text_architecture": "textcnn", "text_attention": False}]


def build(text_encoder, **settings):
    image_model = tiny_model()
    config = ArtFusionNetMultimodalConfig(
        image_config=image_model.config,
        text_encoder_name=str(text_encoder),
        text_encoder_config=AutoConfig.from_pretrained(text_encoder),
        **{"text_window": 16, "text_hidden_size": 8, "word_buckets": 64} | settings,
    )
    model = ArtFusionNetForMultimodalClassification(config, image_model)
    with torch.no_grad():
        for parameter in model.text_model.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
    return model.eval(), ArtFusionNetProcessor.from_config(config)


@pytest.mark.parametrize("settings", TEXT_BRANCHES)
def test_a_row_with_one_input_gets_that_branchs_answer_in_any_batch(settings, text_encoder):
    model, processor = build(text_encoder, **settings)
    images, texts = [picture(0), None, picture(0), picture(1)], ["soup comic", "soup comic", " ", "guitar " * 40]
    output = model(**processor(images, texts, return_tensors="pt"))

    torch.testing.assert_close(output.logits[1], output.branch_logits[0, 1])
    torch.testing.assert_close(output.logits[2], output.branch_logits[0, 0])
    assert output.branch_weights[:3, 0].tolist() == [[0.5, 0.5], [0, 1], [1, 0]]
    for index, row in enumerate(zip(images, texts, strict=True)):
        torch.testing.assert_close(model(**processor(*row, return_tensors="pt")).logits[0], output.logits[index])


@pytest.mark.parametrize("settings", TEXT_BRANCHES)
def test_the_last_window_counts_and_every_text_weight_learns(settings, text_encoder):
    model, processor = build(text_encoder, **settings)
    inputs = processor(text=["shadow " * 500 + end for end in ("soup comic", "guitar facet")], return_tensors="pt")
    output = model(**inputs, labels=torch.tensor([0, 1]))
    output.loss.backward()

    assert (output.logits[0] - output.logits[1]).abs().max() > 1e-3
    assert all(parameter.grad.any() for parameter in model.text_model.embed.parameters())


@given(st.integers(0, 300), st.integers(3, 40))
def test_windows_hold_every_word_once_between_the_marks(count, size):
    ids, mask = windows(torch.tensor([1, *range(10, 10 + count), 2]), size)
    rows = [row[kept].tolist() for row, kept in zip(ids, mask, strict=True)]

    assert ids.shape[1] <= size
    assert {(row[0], row[-1]) for row in rows} == {(1, 2)}
    assert [word for row in rows for word in row[1:-1]] == list(range(10, 10 + count))


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("mean", [0.6, 0.4]), ("product", [0.27, 0.07]), ("maximum", [0.9, 0.7]), ("learned", [0.81 * 0.3, 0.01 * 0.7])],
)
def test_the_rules_by_hand(rule, expected):
    fusion = DecisionFusion([Head("a", ["x", "y"], False, slice(0, 2)), Head("b", ["z"], True, slice(2, 3))], rule)
    fusion.load_state_dict({"weights": torch.tensor([[2.0, 1.0]] * 2), "bias": torch.zeros(3)})
    expected = torch.tensor(expected)
    logits, _ = fusion(torch.tensor([[[0.9, 0.1, 9], [0.3, 0.7, 3 / 7]]]).log(), torch.ones(1, 2, dtype=torch.bool))

    torch.testing.assert_close(logits[0, :2].softmax(dim=0), expected / expected.sum())
    torch.testing.assert_close(logits[0, 2].sigmoid(), expected[0] / expected.sum())


def test_overlapping_patches_are_a_convolution_with_half_the_stride():
    backbones = tiny_model(overlap_patches=True).backbones
    embed, seen = backbones.encoder.embeddings.patch_embedding, []
    strided = copy.deepcopy(embed)
    strided.stride = (8, 8)
    embed.register_forward_hook(lambda module, inputs, output: seen.append(output))
    backbones(pixels())

    torch.testing.assert_close(seen[0], strided(pixels()), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("settings", TEXT_BRANCHES[:2])
def test_a_saved_model_loads_whole_through_the_auto_classes(settings, text_encoder, tmp_path):
    model, processor = build(text_encoder, **settings)
    model.save_pretrained(tmp_path / "first")
    AutoModel.from_pretrained(tmp_path / "first").save_pretrained(tmp_path / "second")
    loaded, report = AutoModel.from_pretrained(tmp_path / "second", output_loading_info=True)
    inputs = AutoProcessor.from_pretrained(tmp_path / "second")(picture(0), "soup", return_tensors="pt")

    assert not any(report.values())
    assert AutoImageProcessor.from_pretrained(tmp_path / "second").image_size == 64
    torch.testing.assert_close(loaded(**inputs).logits, model(**processor(picture(0), "soup", "pt")).logits)


def test_the_processor_reads_text_as_people_save_it_and_refuses_too_much(text_encoder):
    _, processor = build(text_encoder)

    assert processor.tokenize("Pop&nbsp;Art\r\ncafe\u0301") == processor.tokenize("pop art café")
    assert [processor.tokenize(text) for text in (None, float("nan"), " \n", "--", "\udce9")] == [[]] * 5
    with pytest.raises(ValueError, match="limit is 200,000"):
        processor(text="a" * (MAX_TEXT_CHARACTERS + 1))
    with pytest.raises(ValueError, match="an image, a text or both"):
        processor([None], [""])


def test_the_pipeline_takes_text_in_each_form(trained_with_text):
    classify, image = artfusion_hf.pipeline(trained_with_text, top_k=1), picture(0)
    expected = classify(image, text="no 3\nsoup comic advert")
    rows = [
        {"image": image, "title": "no 3", "notes": "soup comic advert"},
        {"text": "no 3 soup comic advert"},
        {"image": image},
    ]
    both, text_only, image_only = classify(rows, batch_size=3)

    assert both[0] == pytest.approx(expected[0], abs=0.02)
    assert classify([image], text=["no 3\nsoup comic advert"]) == [expected]
    assert (text_only[0]["label"], text_only[0]["image_score"], text_only[0]["text_weight"]) == ("Pop_Art", None, 1)
    assert image_only[0]["score"] == pytest.approx(image_only[0]["image_score"])


def test_an_image_model_refuses_text(trained):
    classify = artfusion_hf.pipeline(trained)
    with pytest.raises(ValueError, match="images only"):
        classify(picture(0), text="soup")
    with pytest.raises(ValueError, match="images only"):
        classify({"image": picture(0), "text": "soup"})
