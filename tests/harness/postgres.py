"""A real PostgreSQL on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.harness.helpers import free_port

SECRET = "s3cr3t-w0rd"


@contextmanager
def postgres():
    """Give its URL, which holds the password."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not programs:
        pytest.skip("needs Debian's postgresql")
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        data, password = Path(folder, "data"), Path(folder, "password")
        password.write_text(SECRET)
        if user:
            shutil.chown(folder, user)

        def call(program, *words):
            command = [programs[-1] / program, "-D", data, *words]
            subprocess.run(command, user=user, cwd="/", check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "team", "-A", "password", "--pwfile", password, "--no-sync")
        call("pg_ctl", "-w", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}", "start")
        try:
            yield f"postgresql+psycopg2://team:{SECRET}@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "-m", "immediate", "stop")
