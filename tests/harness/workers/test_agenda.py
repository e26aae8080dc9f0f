"""A fleet's machines on several workers."""

import pytest

from sensorbench.harness import benchmark
from sensorbench.harness.evaluation.final_fit import finish
from sensorbench.harness.tracking.spool import Spool
from tests.harness.helpers import make_job, plants


def test_a_stopped_fleet_goes_on_by_machine_to_the_result_of_one_process(workspace, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(workspace / "state"))
    kept, keep = [], Spool.keep_unit

    def keep_then_stop(spool, keys, trials, place, work):
        keep(spool, keys, trials, place, work)
        kept.append((keys.result, place))
        if len(kept) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Spool, "keep_unit", keep_then_stop)
    options = {"trials": 0, "false_alarm_rate": 0.01, "register": False}
    with pytest.raises(KeyboardInterrupt):
        benchmark(plants(), "lof", jobs=1, **options)
    board = benchmark(plants(), "lof", jobs=2, **options)

    assert len(kept) == len(set(kept)) == 3 * len(board.entries)
    spread = next(each.result for each in board.entries if each.result.model == "lof")
    alone = finish(make_job("lof", plants())).result
    assert (spread.units, spread.unit_metrics) == (alone.units, alone.unit_metrics)
    assert not list((workspace / "state").glob("**/units/*"))
