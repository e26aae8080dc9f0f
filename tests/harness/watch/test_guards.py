"""Who may use a watch, how much they may send, and mistakes in its options."""

import http.client
from contextlib import closing

import pytest

from sensorbench.harness.watch import inbox
from tests.harness.stores import run
from tests.harness.watch.plant import pump_rows, watched

RECORDS = pump_rows(1).to_dict("records")
TOKEN = "a-long-s3cr3t"


@pytest.fixture(scope="module")
def idle(site, tmp_path_factory):
    """A watch that must stay without rows."""
    state = tmp_path_factory.mktemp("idle")
    with watched(site.pumps, state) as watch:
        watch.state = state
        yield watch
        assert watch.send([]) == {}


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_websites_can_neither_read_nor_change(idle, headers):
    for method, path in (("GET", "/incidents"), ("POST", "/rows"), ("OPTIONS", "/rows")):
        answer = idle.ask(method, path, json=RECORDS, headers=headers)
        assert answer.status_code == 403
        assert "access-control-allow-origin" not in answer.headers


def test_a_link_from_elsewhere_opens_the_page_but_no_frame_does(idle):
    page = idle.ask(
        "GET", "/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    )
    assert page.ok
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("path", "body", "kind", "status", "words"),
    [
        ("/rows", "[]", "text/plain", 415, "Content-Type"),
        ("/rows", "time,flow", "application/json", 400, "line 1"),
        ("/rows", "[" * 100_000, "application/json", 400, "not JSON"),
        ("/rows", "7", "application/json", 400, "list of records"),
        ("/rows", str([0] * 100_001), "application/json", 413, "100,000 records"),
        ("/incidents/1/mark", '{"mark": "maybe"}', "application/json", 400, "true, false"),
        (f"/incidents/{10**30}/mark", '{"mark": true}', "application/json", 404, "no incident"),
        ("/changes/1/accept", "[]", "application/json", 400, "`accepted`"),
        ("/machines/restart", '{"unit": "\\ud800"}', "application/json", 404, "no machine"),
    ],
    ids=range(9),
)
def test_a_wrong_request_is_told_what_to_send(idle, path, body, kind, status, words):
    answer = idle.ask("POST", path, data=body, headers={"Content-Type": kind})
    assert (answer.status_code, words in answer.json()["error"]) == (status, True), answer.text


def test_a_large_request_is_refused_before_it_is_read(idle):
    headers = {"Content-Type": "application/json"}
    with closing(http.client.HTTPConnection(idle.address.removeprefix("http://"))) as connection:
        connection.request("POST", "/rows", headers=headers | {"Content-Length": 2**30})
        assert connection.getresponse().status == 413
    chunks = iter([b" " * 5000] * 2)
    assert idle.ask("POST", "/incidents/1/mark", data=chunks, headers=headers).status_code == 413


def test_a_full_inbox_holds_the_sender_back(idle, monkeypatch):
    monkeypatch.setattr(inbox, "BACKLOG_BYTES", -1)
    answer = idle.ask("POST", "/rows", json=RECORDS)
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "5")


def test_with_a_token_every_request_needs_it(site, tmp_path):
    with watched(site.pumps, tmp_path, token=TOKEN) as watch:
        for path in ("/", "/health", "/metrics", "/incidents", "/periods.csv", "/nothing"):
            for wrong in ("", "Bearer wrong", "Basic %%%", TOKEN):
                assert watch.ask("GET", path, headers={"Authorization": wrong}).status_code == 401
        bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "plant.example"}
        assert watch.ask("POST", "/rows", json=RECORDS, headers=bearer).ok
        assert watch.ask("GET", "/", auth=("anyone", TOKEN)).ok
        foreign = bearer | {"Origin": "http://other.example"}
        assert watch.ask("POST", "/rows", json=RECORDS, headers=foreign).status_code == 403


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("pumps --host 0.0.0.0", "needs a token"),
        ("pumps --token-file absent", "No such file"),
        ("pumps --notify nothing://s3cr3t@127.0.0.1", "--notify number 1"),
        ("pumps --mqtt http://ann:s3cr3t@127.0.0.1/a", "a broker and a topic"),
        ("pumps --keep much", "a size such as"),
        ("pumps --silence soon", "a time such as"),
        ("pumps --follow .", "is no file"),
        ("pumsp --http 0", "'pumps'"),
        ("pumps --http {port}", "already in use"),
        ("pumps --http 0 --state {state}", "Another watch"),
        ("pumps --http 0 --state {dataset}", "a dataset of yours"),
    ],
)
def test_a_mistake_is_one_line_without_secrets(idle, tmp_path, words, message):
    (tmp_path / "train").mkdir()
    port = idle.address.rpartition(":")[2]
    ran = run("watch", *words.format(port=port, state=idle.state, dataset=tmp_path).split())
    assert (ran.status, ran.err.count("\n")) == (2, 1), ran.err
    assert message in ran.err
    assert "s3cr3t" not in ran.err
