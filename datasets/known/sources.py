"""Whose each real dataset is, where it lies on disk, and how to get it."""

import os
from dataclasses import dataclass
from pathlib import Path

from sensorbench.datasets.errors import DataError

NO_LICENCE = "No licence stated: ask the authors before you pass it on."


@dataclass(frozen=True)
class Source:
    """The files of one study. Several datasets may be read from them."""

    name: str
    credit: str
    terms: str
    origin: str = ""
    """The pinned address under which the files of `checksums.txt` lie, or of a zip of them."""
    request: str = ""
    """How to come by files that cannot be fetched."""
    absent: str = "on request"
    parent: str = ""
    """The folder of the data dir that holds its own, if any."""
    simulated: bool = False
    """Whether its authors made the data with a simulator."""

    def folder(self, data_dir: Path) -> Path | None:
        """Return the folder that holds any of the files; a loader names those that are missing."""
        for folder in (data_dir / self.parent / self.name, data_dir / f"{self.name}_csv"):
            if any(file.is_file() for file in folder.rglob("[!.]*")):
                return folder
        return None

    def status(self, data_dir: Path) -> str:
        """Say in a word or two whether the files are here, or can be had."""
        return "present" if self.folder(data_dir) else "fetchable" if self.origin else self.absent

    def remedy(self, data_dir: Path) -> str:
        """Say, in a sentence or two, how to get the files into this data dir."""
        if self.origin:
            return f"Run `sensorbench datasets fetch {self.name}`."
        return f"{self.request} into {data_dir / self.parent / self.name}."


def resolve_data_dir(data_dir: str | os.PathLike[str] | None = None) -> Path:
    """Return the argument, else `SENSORBENCH_DATA`, else `./data`."""
    folder = Path(data_dir or os.environ.get("SENSORBENCH_DATA") or "data").expanduser()
    if folder.is_file():
        raise DataError(f"{folder}: the data dir must be a folder, and this is a file.")
    return folder


def _github(repository: str, commit: str, path: str = "") -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"


def _field(name: str, credit: str, terms: str, repository: str, simulated: bool = False) -> Source:
    request = (
        f"Take the data from https://github.com/{repository}, save each unit as "
        "<unit>/train.parquet (normal rows) and <unit>/test*.parquet (with a last column `label`), "
        "and put those folders"
    )
    return Source(name, credit, terms, "", request, "convert by hand", "field", simulated)


_NASA = ("NASA JPL, Hundman et al., 2018", "BSD-style", "khundman/telemanom")
ALFA = _field(
    "alfa",
    "ALFA, CMU AirLab, Keipour et al.",
    NO_LICENCE,
    "FabioCarosi/FaultDetection_ALFA-Dataset",
)
ASD = _field("asd", "Application Server Dataset, Li et al., 2021", "MIT", "zhhlee/InterFusion")
BATADAL = _field(
    "batadal",
    "BATADAL, simulated by Taormina et al., 2018",
    "CC BY 4.0",
    "scy-phy/www.batadal.net",
    simulated=True,
)
FEMTO = _field(
    "femto",
    "PRONOSTIA bearings, FEMTO-ST, Nectoux et al., 2012",
    "No licence stated: the authors ask to be cited.",
    "wkzs111/phm-ieee-2012-data-challenge-dataset",
)
FRIDGES = _field(
    "fridges",
    "A real fridge with simulated faults, Papaioannou et al., 2024",
    "MIT",
    "AlexisPapaioannou/Power-Consumption-Anomaly-Dataset",
    simulated=True,
)
GECCO = _field(
    "gecco",
    "GECCO 2018 industrial challenge, Rehbach et al.",
    "CC BY 4.0, according to TSB-AD",
    "cran/EventDetectR",
)
HRSS = _field(
    "hrss",
    "High-rack storage system, inIT, von Birgelen and Niggemann",
    "CC BY-NC-SA 4.0",
    "ArtunKARA/EffiTrack",
)
HYDRAULIC = _field(
    "hydraulic",
    "Hydraulic test rig, ZeMA, Helwig et al., 2015",
    NO_LICENCE,
    "Machine-Learning-FGA/Hydraulic-systems",
)
IMS = _field("ims", "IMS bearings, Qiu et al., 2006", NO_LICENCE, "tianyushou/bearingRUL")
LOGAN_RIVER = _field(
    "logan_river", "Logan River Observatory, Jones et al.", "BSD-3-Clause", "AmberSJones/pyhydroqc"
)
PADERBORN = _field(
    "paderborn",
    "Paderborn University's bearings, Javanmardi et al., 2024",
    NO_LICENCE,
    "alireza-javanmardi/bearing-RUL",
)
UCR = _field("ucr", "UCR anomaly archive, Wu and Keogh", NO_LICENCE, "Karenou/KDDCup2021")
MSL = _field("msl", *_NASA)
SMAP = _field("smap", *_NASA)
SMD = _field("smd", "Server Machine Dataset, Su et al., 2019", "MIT", "zhhlee/InterFusion")
TEP = _field(
    "tep",
    "Tennessee Eastman process, simulated by the Braatz group",
    "University of Illinois licence",
    "camaramm/tennessee-eastman-profBraatz",
    simulated=True,
)
WELLS3W = _field(
    "wells3w",
    "3W, Petrobras, Vargas et al., 2019",
    "CC BY 4.0",
    "adiazgranadosm/AnomaliesDetectionAIAgent",
)
KAIROS = Source(
    "kairos",
    "RB-Kairos robot, ICE Lab, University of Verona; labelled by Edoardo Fiorini",
    NO_LICENCE,
    _github(
        "edofiorini/Baselines-for-Anomaly-Detection",
        "396eb590761d2b98006805e23de9f774c354ef57",
        "dset/",
    ),
)
SMARTHOME = Source(
    "smarthome",
    "Siyuan Shen, University of Virginia, 2019",
    NO_LICENCE,
    _github("ericssy/smart-home-security", "a3b7abf998a3fa51a3d9025a28ecc66c137f9426"),
)
PEPPER = Source(
    "pepper",
    "Pepper robot logs, from the Isla-lab/XAI repository",
    NO_LICENCE,
    _github("Isla-lab/XAI", "29614831c132374c213779f0e4e0da5213613482", "causal_lab/pepper_csv/"),
)
BOAT = Source(
    "boat",
    "Aquatic drone logs, from the University of Verona's course material",
    "No public copy is known: the terms are those of whoever gives it to you.",
    request="No public copy is known. If you have normal.csv and attack.csv, put them",
)
SWAT = Source(
    "swat",
    "Secure Water Treatment testbed, iTrust, Singapore University of Technology and Design",
    "On request from iTrust; never to be shared.",
    request="Ask iTrust for SWaT with the dataset request form at https://itrust.sutd.edu.sg, "
    "then put SWaT_Dataset_Normal_v1 and SWaT_Dataset_Attack_v0 (xlsx or CSV)",
)
SKAB = Source(
    "skab",
    "Skoltech Anomaly Benchmark, labelled by Skoltech",
    "GPL-3.0",
    _github("waico/SKAB", "b2c0d46c2971dcbfe71e26087b6d231998bb91c2", "data/"),
)
NAB = Source(
    "nab",
    "Numenta Anomaly Benchmark",
    "MIT",
    _github("numenta/NAB", "ea702d75cc2258d9d7dd35ca8e5e2539d71f3140"),
)
TSB_AD = Source(
    "tsb-ad",
    "TSB-AD, TheDatumOrg; each file's name gives the collection that it came from",
    "Those of each collection.",
    request="Download TSB-AD-U or TSB-AD-M by the links at "
    "https://github.com/TheDatumOrg/TSB-AD, and put the CSV files",
    absent="download by hand",
)
TSB_AD_M = Source(
    "tsb-ad-m",
    "Multivariate series in TSB-AD's layout (TheDatumOrg), from MSL and SMAP (NASA JPL, "
    "Hundman et al., 2018) and SMD (Su et al., 2019)",
    "Those of each collection: BSD-style and MIT.",
    request="Download TSB-AD-M by the link at https://github.com/TheDatumOrg/TSB-AD, and put its "
    "MSL, SMAP and SMD files (.csv or .csv.gz)",
    absent="download by hand",
    parent="field",
)
UEA = Source(
    "uea",
    "UEA and UCR time series classification archives; the .ts files name the donors",
    "Those of each donor.",
    request="Download the set from https://timeseriesclassification.com, and put its folder",
)
SP_SW_HAR = Source(
    "sp-sw-har",
    "Matey-Sanz, Casteleyn and Granell, 2023",
    "CC BY 4.0",
    _github("GeoTecINIT/sp-sw-har-dataset", "1408d85a512a53861de7bc4729dee283fff2ea9d", "DATA/"),
)
OPPORTUNITY = Source(
    "opportunity",
    "OPPORTUNITY activity recognition, Roggen et al., 2010",
    "Those of the UCI Machine Learning Repository; cite the authors.",
    "https://archive.ics.uci.edu/ml/machine-learning-databases/00226/OpportunityUCIDataset.zip",
)
FSDD = Source(
    "fsdd",
    "Free Spoken Digit Dataset",
    "CC BY-SA 4.0",
    _github(
        "Jakobovski/free-spoken-digit-dataset",
        "26eb9aaf76e81b692f806f9140c2d2777410d7a1",
        "recordings/",
    ),
)
