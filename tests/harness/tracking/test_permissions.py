"""A real `mlflow server` with accounts, which shows each user only what they are granted."""

from pathlib import Path

import pytest
from mlflow import MlflowClient
from mlflow.server.auth.client import AuthServiceClient

from tests.harness.helpers import free_port, plant, write_folder
from tests.harness.stores import jobs_in_this_process, run
from tests.harness.tracking.servers import mlflow_server

PASSWORD = "long-enough-password"
ACCOUNTS = """[mlflow]
default_permission = NO_PERMISSIONS
database_uri = sqlite:///accounts.db
admin_username = owner
authorization_function = mlflow.server.auth:authenticate_request_basic_auth
auth_cache_ttl_seconds = 600
"""
BENCHMARK = ["benchmark", "--datasets", "plant", "--models", "z-score", "--trials", 0]


@pytest.fixture
def server(workspace, monkeypatch):
    Path("accounts.ini").write_text(ACCOUNTS)
    port = free_port()
    with mlflow_server(
        f"sqlite:///{workspace}/mlflow.db",
        port,
        workspace / "artifacts",
        "--app-name=basic-auth",
        MLFLOW_AUTH_CONFIG_PATH="accounts.ini",
        MLFLOW_AUTH_ADMIN_PASSWORD=PASSWORD,
        MLFLOW_FLASK_SERVER_SECRET_KEY="for-this-test",
    ):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"http://127.0.0.1:{port}")
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "owner")
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
        monkeypatch.setenv("XDG_STATE_HOME", str(workspace / "state"))
        with jobs_in_this_process():
            yield uri


def test_users_are_refused_by_name_and_never_prune_what_another_needs(server, monkeypatch):
    def as_colleague(*words):
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_USERNAME", "colleague")
            return run(*words)

    def refusal(*words):
        ran = as_colleague(*words)
        assert ran.status == 1 and PASSWORD not in ran.err, ran.err
        return ran.err

    write_folder(Path("plant"), plant(rows=1000))
    assert run(*BENCHMARK).status == 0
    accounts, client = AuthServiceClient(server), MlflowClient(server, server)
    accounts.create_user("colleague", PASSWORD)
    shared = client.get_experiment_by_name("sensorbench").experiment_id
    accounts.grant_user_permission("colleague", "experiment", shared, "READ")

    said = refusal(*BENCHMARK)
    assert "experiment 'sensorbench'" in said and "EDIT" in said and "--experiment" in said
    for words in (BENCHMARK, ["train", "z-score", "plant", "--name", "plant"]):
        said = refusal(*words, "--experiment", "own")
        assert "model 'plant'" in said and "EDIT" in said and "--name" in said
    own = client.get_experiment_by_name("own").experiment_id
    assert not client.search_runs([own], "params.model != ''")

    accounts.grant_user_permission("colleague", "registered_model", "plant", "EDIT")
    assert as_colleague(*BENCHMARK, "--experiment", "own", "--seed", 1).status == 0
    said = refusal("promote", "plant")
    assert "model 'plant'" in said and "MANAGE" in said
    assert client.get_registered_model("plant").aliases == {"champion": "1", "challenger": "2"}

    assert as_colleague("prune", "--experiment", "own", "--keep", 1).status == 0
    assert len(client.search_runs([own], "attributes.run_name = 'benchmark'")) == 1
    assert run("promote", "plant").status == 0

    # The colleague manages the experiment, and registers under a new name of their own.
    accounts.revoke_user_permission("colleague", "registered_model", "plant")
    accounts.revoke_user_permission("colleague", "experiment", shared)
    accounts.grant_user_permission("colleague", "experiment", shared, "MANAGE")
    for seed in (2, 3, 4):
        assert as_colleague(*BENCHMARK, "--seed", seed, "--name", "my-").status == 0
    assert as_colleague(*BENCHMARK, "--seed", 5, "--no-register").status == 0
    assert as_colleague(*BENCHMARK, "--seed", 6, "--no-register").status == 0
    client.copy_model_version("models:/my-plant/2", "secret")
    owners = {run.info.run_id for run in client.search_runs([shared], "tags.mlflow.user = 'owner'")}
    said = as_colleague("prune", "--keep", 1, "--versions").out
    assert "my-plant: removed version 2." in said and "cannot see may use them: 1." in said
    left = client.search_runs([shared])
    assert len(owners) == 3 and owners < {run.info.run_id for run in left}
    assert {run.data.params.get("seed") for run in left} == {None, "0", "2", "3", "4", "6"}
    assert as_colleague(*BENCHMARK, "--experiment", "own", "--no-register").status == 0
    assert as_colleague("prune", "--experiment", "own", "--keep", 1).status == 0
    for address in ("plant/1", "plant@champion", "secret/1"):
        assert len(run("predict", f"models:/{address}", "plant/test/test.csv").table()) == 200
