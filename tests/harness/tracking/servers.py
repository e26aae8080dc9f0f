from contextlib import contextmanager, suppress

import psutil
import requests

from tests.harness.helpers import BIN, environment, wait_for


@contextmanager
def mlflow_server(database, port, artifacts, *options, **variables):
    """A real `mlflow server` that proxies artifacts."""

    def answers():
        assert process.poll() is None, "the server has ended"
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{port}/health", timeout=60).ok

    command = [BIN / "mlflow", "server", "--backend-store-uri", database, "--workers", "1"]
    command += ["--artifacts-destination", artifacts, "--host", "127.0.0.1", "--port", str(port)]
    process = psutil.Popen(
        [*command, *options],
        env=environment(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false", **variables),
    )
    try:
        wait_for(answers)
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                each.kill()
        process.wait()
