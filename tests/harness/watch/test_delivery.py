"""Notices arrive: at each target, past a redirect, and as one alert of a pager."""

import pytest
from apprise.plugins import pagerduty

from sensorbench.harness.watch import notifier
from sensorbench.harness.watch.notice_targets import Undelivered, targets_of
from sensorbench.harness.watch.notices import Notice
from tests.harness.helpers import wait_for
from tests.harness.watch.plant import pump_rows, watched

ROWS = pump_rows(200, faults=[("P1", "heat", 20, 23, 9), ("P2", "heat", 21, 24, 9)])
NOTICE = Notice("failure", "Title", "Body")


def test_a_dead_target_neither_repeats_nor_blocks_the_notices_of_another(
    site, tmp_path, webhook, monkeypatch
):
    monkeypatch.setattr(notifier, "FIRST_WAIT", 0.05)
    monkeypatch.setattr(notifier, "LONGEST_WAIT", 0.05)
    webhook.dead_word = "nightshift"
    url = f"ntfy://127.0.0.1:{webhook.server_port}/nightshift/dayshift?mode=private&image=no"

    def titles(topic):
        return [one["title"] for one in webhook.notices if one["topic"] == topic]

    with watched(site.pumps, tmp_path, notify=(url,)) as watch:
        watch.send(ROWS)
        wait_for(lambda: len(titles("dayshift")) >= 4 and webhook.refused > 2)
        assert len(watch.get("/health")["troubles"]) == 1
        webhook.dead_word = "nobody"
        webhook.titles(8)
    assert titles("nightshift") == titles("dayshift")
    assert len(set(titles("dayshift"))) == len(titles("dayshift")) == 4


def test_a_webhook_keeps_its_query_and_its_body_past_a_redirect(webhook):
    address = f"127.0.0.1:{webhook.server_port}"
    _, [send] = targets_of(f"http://{address}/moved/hook?to=ann&to=bob&flag", 1)
    send(NOTICE)
    assert [(one["path"], one["message"]) for one in webhook.notices] == [
        ("/hook?to=ann&to=bob&flag", "Body")
    ]
    for url in (f"json://{address}/moved/hook", f"http://{address}{'/moved' * 9}/hook"):
        with pytest.raises(Undelivered):
            targets_of(url, 1)[1][0](NOTICE)


def test_the_end_of_an_incident_resolves_its_alert_at_pagerduty(
    site, tmp_path, webhook, monkeypatch
):
    for region in pagerduty.PAGERDUTY_REGIONS:
        monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, region, webhook.url)
    with watched(site.pumps, tmp_path, notify=("pagerduty://routing@key",)) as watch:
        watch.send(ROWS)
        wait_for(lambda: len(webhook.notices) == 4)
    alerts = {}
    for event in webhook.notices:
        alerts.setdefault(event["dedup_key"], []).append(event["event_action"])
    assert list(alerts.values()) == [["trigger", "resolve"]] * 2
