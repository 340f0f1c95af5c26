"""Training progress on stderr."""

from typing import Any

from tqdm import tqdm
from transformers import TrainerCallback, TrainerState


class EpochProgress(TrainerCallback):
    def on_train_begin(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        hidden = not state.is_world_process_zero
        self.bar = tqdm(
            desc="Training",
            total=state.max_steps,
            initial=state.global_step,
            unit="step",
            mininterval=1,
            disable=hidden,
        )

    def on_step_end(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self.bar.update(state.global_step - self.bar.n)

    def on_evaluate(self, args: Any, state: TrainerState, control: Any, metrics: dict[str, float], **_: Any) -> None:
        summary = f"epoch {state.epoch:.0f}, validation accuracy {metrics['eval_accuracy']:.1%}"
        self.bar.set_postfix_str(summary, refresh=False)

    def on_train_end(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self.bar.close()
