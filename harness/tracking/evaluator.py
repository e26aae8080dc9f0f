"""The plugin by which `mlflow.models.evaluate` takes our models as classifiers.

MLflow's own evaluator of classifiers expects one column of answers, and ours give a table. This
one takes its place through the entry point `mlflow.model_evaluator`, and differs for our models
only. It overrides a private method: check it, like `internals`, before raising MLflow's cap.
"""

from typing import Any

import pandas as pd
from mlflow.models.evaluation.evaluators.classifier import ClassifierEvaluator

from sensorbench.harness.errors import UsageError


class AnswerTableEvaluator(ClassifierEvaluator):
    """Judges a detector by its `alarm` column and a labeller by its `label`."""

    def _generate_model_predictions(self, model: Any, input_df: Any) -> tuple[Any, Any]:
        predict: Any = super()._generate_model_predictions
        answers, probabilities = predict(model, input_df)
        flavors = getattr(getattr(model, "metadata", None), "flavors", {})
        loader = flavors.get("python_function", {}).get("loader_module", "")
        if not (loader.startswith("sensorbench_") and isinstance(answers, pd.DataFrame)):
            return answers, probabilities
        if len(answers) != len(input_df):
            raise UsageError(
                "This model gives one answer for each recording, not for each row. Put its "
                "answers beside the recordings' labels, and evaluate that table with `predictions`."
            )
        column = self.predictions or ("alarm" if "alarm" in answers else "label")
        return answers[column].to_numpy(), probabilities
