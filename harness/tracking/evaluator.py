"""The plugins by which `mlflow.models.evaluate` takes our models as classifiers.

They take the place of MLflow's own through the entry point `mlflow.model_evaluator`, and differ for
our models only. They override private methods: check them, like `mlflow_internals`, before raising
MLflow's cap.
"""

from typing import Any

import pandas as pd
from mlflow.models.evaluation.evaluators.classifier import ClassifierEvaluator
from mlflow.models.evaluation.evaluators.shap import ShapEvaluator

from sensorbench.harness.errors import UsageError


class AnswerTableEvaluator(ClassifierEvaluator):
    """Judges a detector by its `alarm` column and a labeller by its `label`.

    MLflow's own evaluator expects one column of answers, and our models give a table.
    """

    def _generate_model_predictions(self, model: Any, input_df: Any) -> tuple[Any, Any]:
        predict: Any = super()._generate_model_predictions
        answers, probabilities = predict(model, input_df)
        if not (_is_ours(model) and isinstance(answers, pd.DataFrame)):
            return answers, probabilities
        if len(answers) != len(input_df):
            raise UsageError(
                "This model gives one answer for each recording, not for each row. Put its "
                "answers beside the recordings' labels, and evaluate that table with `predictions`."
            )
        column = self.predictions or ("alarm" if "alarm" in answers else "label")
        return answers[column].to_numpy(), probabilities


class ShapOfOthers(ShapEvaluator):
    """Leaves our models out. SHAP shuffles rows, whose order they need, and fails on times."""

    def _evaluate(self, model: Any, *args: Any, **kwargs: Any) -> Any:
        return None if _is_ours(model) else super()._evaluate(model, *args, **kwargs)


def _is_ours(model: Any) -> bool:
    flavors = getattr(getattr(model, "metadata", None), "flavors", {})
    loader: str = flavors.get("python_function", {}).get("loader_module", "")
    return loader.startswith("sensorbench_")
