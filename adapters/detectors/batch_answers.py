"""A detector's answers for whole recordings, each of which goes through a stream of its own."""

import numpy as np
import pandas as pd

from sensorbench.adapters.alarms.incidents import IncidentLog, incident_table
from sensorbench.adapters.arrays import Data, Floats, Ints
from sensorbench.adapters.conditioning.sampling import times_of
from sensorbench.adapters.detectors.stream import Stream
from sensorbench.adapters.pipeline.inputs import as_recordings


class BatchAnswers:
    """The methods of `Detector` that take one recording, or a list of them."""

    def replay(self, recording: Data, scores_only: bool = False) -> Stream:
        """Start a stream that will be given this recording."""
        raise NotImplementedError

    def decision_function(self, rows: Data) -> Floats:
        """Return one score per row.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        (time,) floats; higher is more anomalous.
        """
        parts = as_recordings(rows)
        return np.concatenate([self.replay(part, scores_only=True).update(part) for part in parts])

    def predict(self, rows: Data) -> Ints:
        """Return 1 for each row that is an alarm, else 0.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        (time,) integers.
        """
        found = [self.replay(one).answers(one, names_causes=False) for one in as_recordings(rows)]
        return np.concatenate([answers.alarms for answers in found]).astype(np.int64)

    def explain(self, rows: Data) -> pd.DataFrame:
        """Return rows by channels: each channel's part in the score.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        A DataFrame of (time, channel).
        """
        return _join([self.replay(part).explain(part) for part in as_recordings(rows)])

    def report(self, rows: Data) -> pd.DataFrame:
        """Return each row's `score`, `alarm`, `cause`, `changed`, `ready` and `level`.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        A DataFrame with one row for each row given. `cause` is the channel behind an alarm, and
        `changed` lists the channels that have long differed; both may be empty. `ready` is 0 where
        too few rows have come for a full answer, and while the machine is not running. `level` is
        0 for normal, 1 for an advisory, 2 for an alarm and one more for each doubling since.
        """
        return _join([self.replay(part).report(part) for part in as_recordings(rows)])

    def expected(self, rows: Data) -> pd.DataFrame:
        """Return rows by channels: what each channel should read, given the inputs and the others.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        A DataFrame of (time, channel), in the sensors' units; for a counter, its rise per row. It
        is NaN for words, for angles that go right round, and while the machine is not running.
        """
        return _join([self.replay(part).last_expected(part) for part in as_recordings(rows)])

    def events(self, rows: Data) -> pd.DataFrame:
        """Return what an operator would be told: `opened`, `worse`, `cleared` and `advisory`.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        A DataFrame of `row`, `time`, `kind`, `channel`, `level`, `reading` and `expected`. `row`
        is a position among all the rows, from 0, and `time` is empty where they have none.
        """
        tables, first = [], 0
        for part in as_recordings(rows):
            tables.append(self.replay(part).answers(part).event_table(times_of(part), first))
            first += len(part)
        return _join([table for table in tables if len(table)] or tables[:1])

    def incidents(self, rows: Data) -> pd.DataFrame:
        """Return the incidents: each from its `opened` event to the end of its alarm.

        Parameters
        ----------
        rows
            A DataFrame or a (time, channel) array, or a list of such recordings.

        Returns
        -------
        A DataFrame with one row for each incident. `start` and `end` are the labels of its first
        and last alarm in `report`, `peak` is its highest score, and `cause` its most frequent one.
        """
        recordings, log, ended = as_recordings(rows), IncidentLog(), []
        index = getattr(recordings[0], "index", None) if len(recordings) == 1 else None
        for part in recordings:
            labels = range(log.rows, log.rows + len(part)) if index is None else index
            ended += log.follow(labels, self.replay(part).answers(part)) + log.finish()
        return incident_table(ended)


def _join(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return tables[0] if len(tables) == 1 else pd.concat(tables, ignore_index=True)
