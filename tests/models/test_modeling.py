import pytest
import torch
from datasets import Dataset
from transformers import Trainer, TrainingArguments, pipeline

from artfusion_hf import ArtFusionNetConfig, ArtFusionNetForImageClassification, ArtFusionNetImageProcessor, load_corpus
from artfusion_hf.models.configuration_artfusionnet import FUSION_NAMES, PRESETS
from artfusion_hf.models.grids import pool_to_grid
from artfusion_hf.models.projection import Standardize

from ..helpers import picture, pixels, tiny_model

SWITCHES = ["use_cnn", "use_transformer", "use_fusion", "use_dilation", "use_pyramid_pooling"]


def parameters_without_gradient(model):
    model.train()(pixels(4), labels=torch.tensor([0, 1, 2, 0])).loss.backward()
    return [name for name, value in model.named_parameters() if value.grad is None or not value.grad.any()]


@pytest.mark.parametrize("fusion", FUSION_NAMES)
@pytest.mark.parametrize("preset", PRESETS)
def test_every_parameter_gets_a_gradient(preset, fusion):
    assert parameters_without_gradient(tiny_model(preset, fusion=fusion)) == []


@pytest.mark.parametrize("preset", PRESETS)
def test_every_parameter_of_the_full_size_presets_gets_a_gradient(preset):
    model = ArtFusionNetForImageClassification(ArtFusionNetConfig.from_preset(preset, num_labels=3))
    model(pixels(2, 224), labels=torch.tensor([0, 1])).loss.backward()
    assert [name for name, value in model.named_parameters() if value.grad is None] == []


@pytest.mark.parametrize("switch", SWITCHES)
@pytest.mark.parametrize("preset", ["base", "paper"])
def test_a_switch_removes_its_part_and_leaves_nothing_idle(preset, switch):
    ablated = tiny_model(preset, **{switch: False})
    assert set(dict(tiny_model(preset).named_parameters())) - set(dict(ablated.named_parameters()))
    assert parameters_without_gradient(ablated) == []


def test_the_paper_preset_is_the_size_of_the_papers_model():
    with torch.device("meta"):
        model = ArtFusionNetForImageClassification(ArtFusionNetConfig.from_preset("paper", num_labels=27))
    assert model.num_parameters() == pytest.approx(52.4e6, rel=0.02)


def test_adaptive_weights_depend_on_the_image_and_the_scale():
    weights = tiny_model()(pixels(3)).fusion_weights
    assert weights.shape == (3, 4, 2)
    torch.testing.assert_close(weights.sum(dim=(1, 2)), torch.ones(3))
    assert weights.std(dim=0).min() > 1e-4
    assert weights.std(dim=1).min() > 1e-4


@pytest.mark.parametrize(("preset", "tokens"), [("base", 16), ("paper", 16), ("fast", 9)])
def test_attentions_are_real_on_request_and_change_nothing(preset, tokens):
    model = tiny_model(preset)
    plain, explained = model(pixels()), model(pixels(), output_attentions=True)
    assert plain.attentions is None
    assert [layer.shape for layer in explained.attentions] == [(2, 2, tokens, tokens)] * 2
    torch.testing.assert_close(explained.attentions[0].sum(dim=-1), torch.ones(2, 2, tokens))
    torch.testing.assert_close(explained.logits, plain.logits)
    if preset == "base":
        assert model.artfusionnet.backbones.encoder.config._attn_implementation == "sdpa"


@pytest.mark.parametrize("preset", PRESETS)
def test_an_answer_does_not_depend_on_its_batch(preset):
    model, batch = tiny_model(preset), pixels(3)
    torch.testing.assert_close(model(batch).logits[:1], model(batch[:1]).logits, atol=1e-4, rtol=1e-4)


def test_the_loss_is_the_cross_entropy_and_comes_first():
    labels = torch.tensor([2, 0])
    loss, logits, embedding, *_ = tiny_model()(pixels(), labels=labels, return_dict=False)
    torch.testing.assert_close(loss, torch.nn.functional.cross_entropy(logits, labels))
    assert embedding.shape == (2, 32)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("preset", PRESETS)
def test_a_model_runs_in_half_precision(preset, dtype):
    model = tiny_model(preset)
    expected = model(pixels()).logits
    torch.testing.assert_close(model.to(dtype)(pixels().to(dtype)).logits.float(), expected, atol=0.1, rtol=0.1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fusion": "sum"}, "Choose from: adaptive"),
        ({"use_cnn": False, "use_transformer": False}, "At least one"),
        ({"format_version": 2}, "Upgrade"),
    ],
)
def test_an_impossible_config_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        ArtFusionNetConfig(**settings)


@pytest.mark.parametrize(("side", "size"), [(7, 3), (56, 4), (2, 3), (1, 4)])
def test_grid_pooling_is_adaptive_average_pooling(side, size):
    maps = torch.randn(2, 5, side, side + 1)
    expected = torch.nn.functional.adaptive_avg_pool2d(maps, size)
    torch.testing.assert_close(pool_to_grid(maps.movedim(1, -1), size).movedim(-1, 1), expected)


@pytest.mark.parametrize("batch_size", [1, 7])
def test_standardize_gathers_the_true_statistics(batch_size):
    values, layer = torch.randn(70, 4) * 3 + 50, Standardize(4)
    for batch in values.split(batch_size):
        layer(batch)
    torch.testing.assert_close(layer.mean, values.mean(dim=0))
    torch.testing.assert_close(layer.variance, values.var(dim=0, correction=0), atol=1e-2, rtol=1e-3)


def test_it_learns_under_a_plain_trainer_as_documented(paintings, tmp_path):
    model = tiny_model()
    processor = ArtFusionNetImageProcessor.from_config(model.config)
    corpus = load_corpus(paintings).with_transform(
        lambda batch: {**processor(batch["image"], return_tensors="pt"), "labels": batch["label"]}
    )
    arguments = TrainingArguments(
        tmp_path, learning_rate=3e-3, num_train_epochs=3, remove_unused_columns=False, save_strategy="no"
    )
    trainer = Trainer(model, arguments, train_dataset=corpus["train"])
    trainer.train()
    result = trainer.predict(corpus["test"])
    assert (result.predictions.argmax(axis=1) == result.label_ids).mean() == 1


def test_a_trainer_that_drops_the_images_is_told_why(tmp_path):
    rows = Dataset.from_dict({"image": [picture(0)], "labels": [0]})
    with pytest.raises(ValueError, match="remove_unused_columns=False"):
        Trainer(tiny_model(), TrainingArguments(tmp_path), train_dataset=rows).train()


def test_a_model_object_works_in_the_stock_pipeline():
    model = tiny_model()
    processor = ArtFusionNetImageProcessor.from_config(model.config)
    expected = model(**processor(picture(0), return_tensors="pt")).logits.softmax(dim=1).max().item()
    classify = pipeline("image-classification", model=model, image_processor=processor)
    assert classify([picture(0), picture(1)], batch_size=2)[0][0]["score"] == pytest.approx(expected, abs=1e-5)
