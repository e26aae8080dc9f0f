"""A fitted model as an MLflow model. `mlflow_model.TRAVELLING` lists the code stored with it."""
