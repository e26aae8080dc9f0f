"""The built-in models: their names, their classes and what they are."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """A built-in model."""

    name: str
    place: str
    """`module:Class`, below `sensorbench.adapters`."""
    summary: str


DETECTORS = (
    Entry("random", "detectors.baselines:Random", "Baseline: guesses at random"),
    Entry(
        "z-score",
        "detectors.baselines:ZScore",
        "Baseline: how far the sensors are from their usual values",
    ),
    Entry(
        "pca-median",
        "detectors.classical.pca:PcaMedian",
        "How far a row strays from the sensors' usual relations (PCA, L2 norm)",
    ),
    Entry(
        "pca-score",
        "detectors.classical.pca:PcaScore",
        "How far a row strays from the sensors' usual relations (PCA, L1 norm)",
    ),
    Entry(
        "pca-quantile",
        "detectors.classical.pca:PcaQuantile",
        "Sensors that leave the band which the others predict (PCA)",
    ),
    Entry(
        "pca-gaussian",
        "detectors.classical.pca_gaussian:PcaGaussian",
        "Distance from the usual operating states, after PCA",
    ),
    Entry(
        "gmm",
        "detectors.classical.gmm:Gmm",
        "How unlikely a row is in any usual operating state (Gaussian mixture)",
    ),
    Entry(
        "lof",
        "detectors.classical.lof:Lof",
        "How isolated a row is among similar rows (local outlier factor)",
    ),
    Entry(
        "elliptic-envelope",
        "detectors.classical.elliptic:EllipticEnvelope",
        "Distance from the bulk of normal rows (robust Mahalanobis)",
    ),
    Entry(
        "isolation-forest",
        "detectors.classical.forest:IsolationForest",
        "How few random cuts isolate a row",
    ),
    Entry(
        "ocsvm",
        "detectors.classical.ocsvm:OneClassSvm",
        "Distance outside a boundary round the normal rows (one-class SVM)",
    ),
    Entry(
        "dtw",
        "detectors.dtw:DtwDetector",
        "Distance to the most similar normal stretches, whatever their pace",
    ),
    Entry(
        "rocket", "detectors.rocket:RocketDetector", "Distance from normal in convolution features"
    ),
    Entry(
        "lstm-ae", "networks.detectors:LstmAutoencoder", "Error of an LSTM that rebuilds the window"
    ),
    Entry("lstm", "networks.detectors:LstmPredictor", "Error of an LSTM that foretells the row"),
    Entry("sync", "detectors.sync:Sync", "A channel that does not move with the others"),
    Entry("forecast", "detectors.auto.ensemble:ForecastDetector", "Error of a linear forecast"),
    Entry(
        "nearest", "detectors.auto.ensemble:NearestDetector", "Distance to the nearest normal rows"
    ),
    Entry(
        "shape",
        "detectors.auto.consensus:ShapeDetector",
        "A sensor's recent curve that is unlike any in training",
    ),
    Entry(
        "innovation",
        "detectors.auto.consensus:InnovationDetector",
        "Forecast errors that no other channel shares",
    ),
    Entry(
        "cycle",
        "detectors.auto.consensus:CycleDetector",
        "A cycle unlike the normal ones, or a state that lasts too long",
    ),
    Entry(
        "auto",
        "detectors.auto.consensus:Auto",
        "Several kinds of detector vote; it needs no tuning",
    ),
)
CLASSIFIERS = (
    Entry("majority", "classifiers.majority:Majority", "Baseline: the most frequent label"),
    Entry("dtw", "classifiers.dtw:DtwClassifier", "Nearest neighbour under DTW"),
    Entry(
        "rocket", "classifiers.rocket:RocketClassifier", "Random convolutions and a linear model"
    ),
    Entry(
        "minirocket",
        "classifiers.minirocket:MiniRocketClassifier",
        "Fixed convolutions and a linear model",
    ),
    Entry("save", "classifiers.save:Save", "Sliced average variance estimation, then a classifier"),
    Entry(
        "latent-markov",
        "classifiers.latent_markov:LatentMarkov",
        "Summaries that separate hidden states",
    ),
    Entry("hamnn", "classifiers.hamnn:HamNn", "Nearest neighbours on packed bits"),
    Entry("ieblock", "networks.ieblock:IeBlock", "LightTS's information exchange block"),
    Entry("shapelet", "bridges.presets:Shapelet", "sktime's shapelet transform"),
    Entry("bag-of-words", "bridges.presets:BagOfWords", "sktime's symbolic words"),
    Entry(
        "channel-ensemble",
        "bridges.presets:ChannelEnsemble",
        "One sktime classifier per channel, voting",
    ),
    Entry("auto", "classifiers.auto:AutoClassifier", "Both ROCKETs on values and steps, voting"),
)
LABELLERS = (
    Entry(
        "lr-convlstm",
        "networks.labellers:LrConvLstm",
        "Convolutions, then LSTMs within and across windows",
    ),
    Entry(
        "deepconvlstm",
        "networks.labellers:DeepConvLstm",
        "Convolutions, then LSTMs within a window",
    ),
    Entry("lrcn", "networks.labellers:Lrcn", "Convolutions, then LSTMs across windows"),
)
ON_TORCH = ("ieblock", "lr-convlstm", "deepconvlstm", "lrcn")
"""These need the extra `networks`."""
CHRONOS = Entry("chronos", "bridges.chronos:Chronos", "Error of a pretrained model's forecast")
"""It needs an extra and a download, so it is in no list that is run as a whole."""

ENTRIES = {"detection": DETECTORS, "classification": CLASSIFIERS, "labelling": LABELLERS}
