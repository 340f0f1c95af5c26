"""Training progress on stderr, and the history behind the loss curves."""

from typing import Any

from tqdm import tqdm
from transformers import TrainerCallback, TrainerState


class EpochProgress(TrainerCallback):
    def on_train_begin(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        hidden = not state.is_world_process_zero
        self.bar = tqdm(desc="Training", total=state.max_steps, unit="step", mininterval=1, disable=hidden)

    def on_step_end(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self.bar.update(state.global_step - self.bar.n)

    def on_evaluate(self, args: Any, state: TrainerState, control: Any, metrics: dict[str, float], **_: Any) -> None:
        summary = f"epoch {state.epoch:.0f}, validation accuracy {metrics['eval_accuracy']:.1%}"
        self.bar.set_postfix_str(summary, refresh=False)

    def on_train_end(self, args: Any, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self.bar.close()


def summarize_history(state: TrainerState) -> dict[str, Any]:
    train_losses = {entry["step"]: entry["loss"] for entry in state.log_history if "loss" in entry}
    evaluations = {entry["step"]: entry for entry in state.log_history if "eval_loss" in entry}
    history = [
        {
            "epoch": round(entry["epoch"]),
            "train_loss": train_losses[step],
            "validation_loss": entry["eval_loss"],
            "validation_accuracy": entry["eval_accuracy"],
        }
        for step, entry in evaluations.items()
    ]
    return {"best_epoch": round(evaluations[state.best_global_step]["epoch"]), "history": history}
