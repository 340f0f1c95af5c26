"""Integrated gradients (Sundararajan et al., 2017), along the way from the veiled painting to the real one."""

from torch import Tensor

from .question import Question, blur, captum

STEPS = 16


def integrated_gradients(question: Question) -> Tensor:
    device, steps = question.tracer.model.device, question.samples or STEPS
    log_odds = question.counted(lambda pixels: question.target.log_odds(question.tracer(pixels).logits), steps)
    attributions = (
        captum()
        .IntegratedGradients(log_odds)
        .attribute(
            question.pixel_values.to(device),
            question.veiled.to(device),
            n_steps=steps,
            internal_batch_size=2 if device.type == "cpu" else STEPS,
        )
    )
    # Single pixels' values are mostly noise, which cancels only over a wide area.
    return blur(attributions[0].detach().cpu().float().sum(dim=0) * question.side**2, question.side / 10)
