"""The models that have golden files, and the made-up data that they are fitted on and asked."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sensorbench.adapters.catalog import ENTRIES, create

OWN = "tests.adapters.golden.own_models"
TRUSTED = [f"{OWN}.{name}" for name in ("Median", "Members", "Committee", "Centroid")]
SMALL = {
    "steps": 20, "hidden": 4, "filters": 2, "n_kernels": 84, "n_estimators": 5, "n_trees": 3,
    "n_candidates": 10, "n_shapelets": 3, "n_windows": 1, "inner": (4,), "outer": (4,),
    "run_length": 3, "max_windows": 40, "step": 3,
}  # fmt: skip


@dataclass
class Case:
    task: str
    model: str
    variant: str = ""
    data: str = "plain"
    parameters: dict = field(default_factory=dict)

    @property
    def name(self):
        model = self.model.rpartition(":")[2].lower()
        return "-".join(filter(None, [self.task, model, self.variant]))

    def create(self):
        defaults = create(self.task, self.model).get_params()
        small = {key: size for key, size in SMALL.items() if defaults.get(key, ()) != ()}
        return create(self.task, self.model, **small | self.parameters)


def _detector(model, variant="", data="messy", **parameters):
    return Case("detection", model, variant, data, parameters)


def _classifier(model, variant="", data="plain", **parameters):
    return Case("classification", model, variant, data, parameters)


def _labeller(model, variant="", data="messy", **parameters):
    return Case("labelling", model, variant, data, parameters)


CASES = [
    *(_detector(entry.name) for entry in ENTRIES["detection"] if entry.name != "rocket"),
    _detector("rocket", n_kernels=8),
    _detector("auto", "short", "plain", window=8, smoothing=4, false_alarm_rate=0.1),
    _detector("auto", "fixed", adapt=False, false_alarms="1/100 rows"),
    _detector("gmm", "conditioned", direction={"flow": "up"}, running="valve == open"),
    _detector("auto", "inputs", inputs=["valve"]),
    _detector("lof", "windowed", window=5, smoothing=3, scaling="robust", n_neighbors=5),
    _detector("gmm", "windowed", "plain", window=3, scaling="minmax", false_alarm_rate=0.001),
    _detector("dtw", "smoothed", "plain", window=4, smoothing=5, scaling="none", n_neighbors=3),
    _detector("sync", "short", "plain", window=12, max_lag=1),
    _detector("pca-median", "rule", threshold="rule", safety_factor=2.0),
    _detector("pca-score", "rule", threshold="rule", smoothing=3),
    _detector("pca-quantile", "rule", threshold="rule", margin=0.5),
    _detector("pca-gaussian", "rule", threshold="rule", n_clusters=2),
    _detector("z-score", "constant", "constant"),
    _detector("auto", "constant", "constant", window=8),
    _detector("pyod:ECOD"),
    _detector("pyod:COPOD", window=3),
    _detector("pyod:KNN", smoothing=2),
    _detector("sklearn.svm:OneClassSVM"),
    _detector(f"{OWN}:Median", order=2, window=2),
    _detector(f"{OWN}:Committee", data="plain"),
    *(_classifier(entry.name) for entry in ENTRIES["classification"]),
    _classifier("dtw", "messy", "messy", n_neighbors=3, band=0.2, scaling="per-case"),
    _classifier("save", "quadratic", "messy", head="quadratic", attributes="statistics"),
    _classifier("minirocket", "outline", "outline", front_end="outline"),
    _classifier("hamnn", "speech", "speech", front_end="speech"),
    _classifier("hamnn", "pose", "pose", front_end="pose"),
    _classifier("hamnn", "motion", "motion", front_end="motion"),
    _classifier("sktime:KNeighborsTimeSeriesClassifier", distance="euclidean"),
    _classifier("sklearn.linear_model:LogisticRegression"),
    _classifier(f"{OWN}:Centroid"),
    *(_labeller(entry.name, window=12) for entry in ENTRIES["labelling"]),
    _labeller("hamnn", window=8, horizon=2),
    _labeller("dtw", "pose", "pose", window=6, front_end="pose"),
]

COLUMNS = {
    "outline": ["x", "y"],
    "speech": ["sample"],
    "pose": ["head_x", "head_y", "hand_x", "hand_y", "foot_x", "foot_y"],
    "motion": [f"cell{number}" for number in range(16)],
}


def recording(generator, data, rough):
    """Channels that move together, and shake in the rows that are `rough`."""
    columns = COLUMNS.get(data, ["flow", "level", "heat"])
    time = np.arange(len(rough))[:, None]
    wave = np.sin(0.3 * time + generator.uniform(0, 6)) + 2 * rough[:, None] * np.sin(1.7 * time)
    values = wave * np.linspace(1, 3, len(columns)) + 5 * np.arange(len(columns))
    values += 0.3 * generator.normal(size=values.shape)
    if data == "outline":
        angle = 2 * np.pi * time / len(time)
        radius = 9 + 4 * rough[:, None] * np.cos(3 * angle) + generator.uniform(size=angle.shape)
        values = radius * np.hstack([np.cos(angle), np.sin(angle)])
    rows = pd.DataFrame((values * (data != "constant")).round(2), columns=columns)
    if data == "messy":
        rows = rows.assign(valve=np.where(rows.flow > 0, "open", "shut"), setpoint=7.0)
        rows.loc[[4, 5], "level"] = np.nan
    return rows


def training(case):
    """The arguments of `fit`."""
    generator = np.random.default_rng(0)
    if case.task == "detection":
        return ([recording(generator, case.data, np.zeros(length)) for length in (70, 60)],)
    if case.task == "classification":
        return _cases(generator, case.data, 12), ["calm", "rough"] * 6
    rough = np.arange(120) // 20 % 2
    return recording(generator, case.data, rough), np.array(["calm", "rough"])[rough]


def request(case):
    """The rows to ask about, with the number of their `recording`."""
    generator = np.random.default_rng(1)
    if case.task == "classification":
        cases = _cases(generator, case.data, 6)
        return pd.concat(rows.assign(recording=number) for number, rows in enumerate(cases))
    if case.task == "labelling":
        return recording(generator, case.data, np.arange(80) // 20 % 2).assign(recording=0)
    rows = recording(generator, case.data, np.zeros(110)).assign(recording=0)
    rows.loc[45:55, "level"] += 8
    rows.loc[65:70, "flow"] -= 3
    if case.data == "messy":
        rows.loc[60, "valve"] = "jammed"
        rows.loc[62, "setpoint"] = 8.0
        rows.loc[75, "flow"] = np.inf
        rows.loc[84:, "heat"] = np.nan
    return rows


def _cases(generator, data, count):
    length = 400 if data == "speech" else 20
    return [recording(generator, data, np.full(length, number % 2)) for number in range(count)]


def answers(model, rows):
    """What a model makes of a request: `score`, `alarm` and `cause`, or `label`."""
    recordings = [part.drop(columns="recording") for _, part in rows.groupby("recording")]
    if model.task == "detection":
        return model.report(recordings).reset_index(drop=True)
    return pd.DataFrame({"label": model.predict(recordings)})
