"""The benchmark as one would write it on scikit-learn, sktime, Optuna and MLflow.

It has sensorbench's search spaces, pruner, calibration folds and tracking. It borrows our data,
our tuning probes and our fast VUS-PR, so that the objective is the same. It writes no report.

    python -m benchmarks.speed.peers.plain_benchmark SUITE_FILE
"""

import sys
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import yaml
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.covariance import EllipticEnvelope
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV
from sklearn.metrics import f1_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import KFold
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import OneClassSVM

from sensorbench.adapters.catalog import create
from sensorbench.datasets import load
from sensorbench.harness.metrics import typical_buffer, vus_pr
from sensorbench.harness.tuning.probes import make_probes

SCALERS = {"standard": StandardScaler, "robust": RobustScaler, "minmax": MinMaxScaler}


class Residual(PCA):
    def score_samples(self, rows):
        return -np.linalg.norm(rows - self.inverse_transform(self.transform(rows)), axis=1)


class RocketPipeline:
    """sktime's transformer before scikit-learn's steps: far faster than sktime's classifier."""

    def __init__(self, rocket, head):
        self.rocket, self.head = rocket, head

    def fit(self, cases, labels):
        self.head.fit(self.rocket.fit_transform(cases).to_numpy(), labels)
        return self

    def predict(self, cases):
        return self.head.predict(self.rocket.transform(cases).to_numpy())


def estimator(name, p):
    if name == "pca-median":
        return Residual(p["n_components"] or 0.8)
    if name == "gmm":
        return GaussianMixture(p["n_components"], reg_covar=p["regularisation"], random_state=0)
    if name == "lof":
        return LocalOutlierFactor(p["n_neighbors"], novelty=True)
    if name == "elliptic-envelope":
        return EllipticEnvelope(support_fraction=p["support_fraction"], random_state=0)
    if name == "isolation-forest":
        return IsolationForest(
            n_estimators=p["n_estimators"], max_samples=p["max_samples"], random_state=0
        )
    return OneClassSVM(nu=p["nu"])


def classifier(name, p):
    from sktime.classification.distance_based import KNeighborsTimeSeriesClassifier
    from sktime.transformations.panel.rocket import Rocket

    if name == "dtw":
        return KNeighborsTimeSeriesClassifier(
            p["n_neighbors"], distance_params={"window": p["band"]}
        )
    ridge = RidgeClassifier(p["alpha"]) if p["alpha"] else RidgeClassifierCV(np.logspace(-3, 3, 10))
    return RocketPipeline(
        Rocket(p["n_kernels"], random_state=0), make_pipeline(StandardScaler(), ridge)
    )


def features(recording, window):
    rows = recording.rows.ffill().fillna(0)
    if window == 1:
        return rows.to_numpy()
    rolling = rows.rolling(window, min_periods=1)
    return np.hstack([rolling.mean(), rolling.std(ddof=0)])


def scores(model, rows, smoothing):
    return pd.Series(-model.score_samples(rows)).rolling(smoothing, min_periods=1).mean().to_numpy()


def fit_and_judge(task, name, p, train, test):
    if task == "classification":
        cases, new = (np.stack([r.rows.to_numpy().T for r in part]) for part in (train, test))
        model = classifier(name, p).fit(cases, np.array([r.label for r in train]))
        return model, f1_score([r.label for r in test], model.predict(new), average="macro")
    model = make_pipeline(SCALERS[p["scaling"]](), estimator(name, p))
    model.fit(np.concatenate([features(r, p["window"]) for r in train]))
    found = np.concatenate([scores(model, features(r, p["window"]), p["smoothing"]) for r in test])
    labels = [r.labels for r in test]
    return model, vus_pr(np.concatenate(labels), found, typical_buffer(labels), [*map(len, labels)])


def threshold(model, train, p):
    rows = np.concatenate([features(r, p["window"]) for r in train])
    held_out = [
        scores(clone(model).fit(rows[rest]), rows[block], p["smoothing"])
        for rest, block in KFold(5).split(rows)
    ]
    return np.quantile(np.concatenate(held_out), 0.99)


def job(dataset, entry, trials):
    name, task = entry["name"], dataset.task
    ours = create(task, name, **entry["params"])
    space = {k: v.options for k, v in ours.search_space().items() if k not in entry["params"]}
    defaults, probes, known = ours.get_params(), make_probes(dataset, 0), {}

    def objective(trial):
        params = {key: trial.suggest_categorical(key, options) for key, options in space.items()}
        if str(params) not in known:
            values = []
            for step, probe in enumerate(probes):
                if step and trial.should_prune():
                    raise optuna.TrialPruned
                values.append(
                    fit_and_judge(task, name, defaults | params, probe.train, probe.judged)[1]
                )
                trial.report(np.mean(values), step)
            known[str(params)] = np.mean(values)
        return known[str(params)]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler, pruner = optuna.samplers.TPESampler(seed=0), optuna.pruners.MedianPruner(3)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.enqueue_trial({key: defaults[key] for key in space})
    study.optimize(objective, trials, catch=ValueError)
    best = defaults | study.best_params
    figures = []
    for unit in dataset.units:
        model, quality = fit_and_judge(task, name, best, unit.train, unit.test)
        limit = {"threshold": threshold(model, unit.train, best)} if task == "detection" else {}
        figures.append({"quality": quality} | limit)
    metrics = pd.DataFrame(figures).mean().to_dict()
    return dataset.name, name, study.best_params, metrics, study.trials_dataframe(), model


def main(suite_file):
    import mlflow

    suite = yaml.safe_load(Path(suite_file).read_text())
    work = [
        delayed(job)(dataset, entry, suite["trials"])
        for dataset in map(load, suite["datasets"])
        for entry in suite["models"]
    ]
    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    rows, best = [], {}
    with mlflow.start_run():
        for dataset, name, params, metrics, trials, model in Parallel(-1, return_as="generator")(
            work
        ):
            with mlflow.start_run(run_name=f"{name} / {dataset}", nested=True):
                mlflow.log_params(params)
                mlflow.log_metrics(metrics)
                mlflow.log_text(trials.to_csv(), "trials.csv")
            rows.append({"dataset": dataset, "model": name, **metrics})
            if metrics["quality"] > best.get(dataset, (-1, None))[0]:
                best[dataset] = metrics["quality"], model
        for dataset, (_, model) in best.items():
            mlflow.sklearn.log_model(
                model,
                name="model",
                registered_model_name=dataset.replace(":", "-"),
                serialization_format="cloudpickle",
                pip_requirements=["scikit-learn"],
            )
    pd.DataFrame(rows).to_csv("leaderboard.csv")


if __name__ == "__main__":
    main(sys.argv[1])
