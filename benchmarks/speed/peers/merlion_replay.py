"""Merlion's replay with its default detector. Prints the CPU seconds, with those of its Java.

python -m benchmarks.speed.peers.merlion_replay TRAIN.csv TEST.csv PERIOD
"""

import sys

import pandas as pd
import psutil
from merlion.evaluate.anomaly import TSADEvaluator, TSADEvaluatorConfig
from merlion.models.defaults import DefaultDetector, DefaultDetectorConfig
from merlion.utils import TimeSeries


def cpu_seconds():
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (own, *own.children(recursive=True)))


def main(train_file, test_file, period):
    tables = (pd.read_csv(file, index_col=0, parse_dates=True) for file in (train_file, test_file))
    train, test = (TimeSeries.from_pd(each.ffill().bfill()) for each in tables)
    began = cpu_seconds()
    config = TSADEvaluatorConfig(retrain_freq=period, cadence=period)
    evaluator = TSADEvaluator(model=DefaultDetector(DefaultDetectorConfig()), config=config)
    _, scores = evaluator.get_predict(train_vals=train, test_vals=test)
    print(cpu_seconds() - began, len(scores))


if __name__ == "__main__":
    main(*sys.argv[1:])
