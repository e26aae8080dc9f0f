"""The built-in models: their names, their classes and what they are."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BuiltinModel:
    """A built-in model."""

    name: str
    place: str
    """`module:Class`, below `sensorbench.adapters`."""
    summary: str


DETECTORS = (
    BuiltinModel("random", "detectors.baselines:Random", "Baseline: guesses at random"),
    BuiltinModel(
        "z-score",
        "detectors.baselines:ZScore",
        "Baseline: how far the sensors are from their usual values",
    ),
    BuiltinModel(
        "pca-median",
        "detectors.classical.pca:PcaMedian",
        "How far a row strays from the sensors' usual relations (PCA, L2 norm)",
    ),
    BuiltinModel(
        "pca-score",
        "detectors.classical.pca:PcaScore",
        "How far a row strays from the sensors' usual relations (PCA, L1 norm)",
    ),
    BuiltinModel(
        "pca-quantile",
        "detectors.classical.pca:PcaQuantile",
        "Sensors that leave the band which the others predict (PCA)",
    ),
    BuiltinModel(
        "pca-gaussian",
        "detectors.classical.pca_gaussian:PcaGaussian",
        "Distance from the usual operating states, after PCA",
    ),
    BuiltinModel(
        "gmm",
        "detectors.classical.gmm:Gmm",
        "How unlikely a row is in any usual operating state (Gaussian mixture)",
    ),
    BuiltinModel(
        "lof",
        "detectors.classical.lof:Lof",
        "How isolated a row is among similar rows (local outlier factor)",
    ),
    BuiltinModel(
        "elliptic-envelope",
        "detectors.classical.elliptic:EllipticEnvelope",
        "Distance from the bulk of normal rows (robust Mahalanobis)",
    ),
    BuiltinModel(
        "isolation-forest",
        "detectors.classical.forest:IsolationForest",
        "How few random cuts isolate a row",
    ),
    BuiltinModel(
        "ocsvm",
        "detectors.classical.ocsvm:OneClassSvm",
        "Distance outside a boundary round the normal rows (one-class SVM)",
    ),
    BuiltinModel(
        "dtw",
        "detectors.dtw:DtwDetector",
        "Distance to the most similar normal stretches, whatever their pace",
    ),
    BuiltinModel(
        "rocket", "detectors.rocket:RocketDetector", "Distance from normal in convolution features"
    ),
    BuiltinModel(
        "lstm-ae", "networks.detectors:LstmAutoencoder", "Error of an LSTM that rebuilds the window"
    ),
    BuiltinModel(
        "lstm", "networks.detectors:LstmPredictor", "Error of an LSTM that foretells the row"
    ),
    BuiltinModel("sync", "detectors.sync:Sync", "A channel that does not move with the others"),
    BuiltinModel(
        "forecast", "detectors.residuals.ensemble:ForecastDetector", "Error of a linear forecast"
    ),
    BuiltinModel(
        "nearest",
        "detectors.residuals.ensemble:NearestDetector",
        "Distance to the nearest normal rows",
    ),
    BuiltinModel(
        "shape",
        "detectors.auto.consensus:ShapeDetector",
        "A sensor's recent curve that is unlike any in training",
    ),
    BuiltinModel(
        "innovation",
        "detectors.auto.consensus:InnovationDetector",
        "Forecast errors that no other channel shares",
    ),
    BuiltinModel(
        "cycle",
        "detectors.auto.consensus:CycleDetector",
        "A cycle unlike the normal ones, or a state that lasts too long",
    ),
    BuiltinModel(
        "auto",
        "detectors.auto.consensus:Auto",
        "Several kinds of detector vote; it needs no tuning",
    ),
)
CLASSIFIERS = (
    BuiltinModel("majority", "classifiers.majority:Majority", "Baseline: the most frequent label"),
    BuiltinModel("dtw", "classifiers.dtw:DtwClassifier", "Nearest neighbour under DTW"),
    BuiltinModel(
        "rocket", "classifiers.rocket:RocketClassifier", "Random convolutions and a linear model"
    ),
    BuiltinModel(
        "minirocket",
        "classifiers.minirocket:MiniRocketClassifier",
        "Fixed convolutions and a linear model",
    ),
    BuiltinModel(
        "save", "classifiers.save:Save", "Sliced average variance estimation, then a classifier"
    ),
    BuiltinModel(
        "latent-markov",
        "classifiers.latent_markov:LatentMarkov",
        "Summaries that separate hidden states",
    ),
    BuiltinModel("hamnn", "classifiers.hamnn:HamNn", "Nearest neighbours on packed bits"),
    BuiltinModel("ieblock", "networks.ieblock:IeBlock", "LightTS's information exchange block"),
    BuiltinModel("shapelet", "bridges.presets:Shapelet", "sktime's shapelet transform"),
    BuiltinModel("bag-of-words", "bridges.presets:BagOfWords", "sktime's symbolic words"),
    BuiltinModel(
        "channel-ensemble",
        "bridges.presets:ChannelEnsemble",
        "One sktime classifier per channel, voting",
    ),
    BuiltinModel(
        "auto", "classifiers.auto:AutoClassifier", "Both ROCKETs on values and steps, voting"
    ),
)
LABELLERS = (
    BuiltinModel(
        "lr-convlstm",
        "networks.labellers:LrConvLstm",
        "Convolutions, then LSTMs within and across windows",
    ),
    BuiltinModel(
        "deepconvlstm",
        "networks.labellers:DeepConvLstm",
        "Convolutions, then LSTMs within a window",
    ),
    BuiltinModel("lrcn", "networks.labellers:Lrcn", "Convolutions, then LSTMs across windows"),
)
ON_TORCH = ("ieblock", "lr-convlstm", "deepconvlstm", "lrcn")
"""These need the extra `networks`."""
CHRONOS = BuiltinModel(
    "chronos", "bridges.chronos:Chronos", "Error of a pretrained model's forecast"
)
"""It needs an extra and a download, so it is in no list that is run as a whole."""

ENTRIES = {"detection": DETECTORS, "classification": CLASSIFIERS, "labelling": LABELLERS}
