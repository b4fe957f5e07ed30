"""Prefect's server: the workspace's own after an upgrade, and a shared one."""

import lzma
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import QUICK, ROOT, foldwise, loans, sql

RUN = ["run", "loans.csv", "--target", "status", *QUICK, "--jobs", 1]


@pytest.fixture
def home(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path


@pytest.mark.slow
def test_an_older_prefects_database_is_backed_up_and_migrated_and_a_later_ones_refused(home):
    (database := home / "mlruns/prefect/prefect.db").parent.mkdir(parents=True)
    database.write_bytes(lzma.decompress((ROOT / "tests/older/prefect-3.4.20.db.xz").read_bytes()))
    old = sql(database, "select * from alembic_version")
    foldwise(*RUN, cwd=home)
    (backup,) = (home / "mlruns/backups").iterdir()
    assert sql(backup, "select * from alembic_version") == old != sql(database, "select * from alembic_version")
    assert sql(database, "select state_type from flow_run") == [("COMPLETED",)]
    sql(database, "update alembic_version set version_num = 'later'")
    assert "later release of Prefect" in foldwise(*RUN, "--force", cwd=home, status=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("status", [401, 403])
def test_the_server_of_the_active_profile_is_used_and_its_refusal_is_a_message(home, status):
    logins = []

    class Refusing(BaseHTTPRequestHandler):
        def answer(self):
            logins.append(self.headers["Authorization"])
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            self.end_headers()

        do_GET = do_POST = answer

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (home / "profiles.toml").write_text(
            f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "http://127.0.0.1:{server.server_port}/api"\n'
            'PREFECT_API_KEY = "s3cret"\n'
        )
        done = foldwise(*RUN, cwd=home, env={"PREFECT_PROFILES_PATH": str(home / "profiles.toml")}, status=1)
        server.shutdown()
    assert f"refused the login ({status})" in done.stderr and "s3cret" not in done.stderr
    assert "Bearer s3cret" in logins and not (home / "mlruns/fits").exists()


def test_the_ui_makes_no_workspace_of_a_mistyped_path(tmp_path):
    assert "no workspace" in foldwise("ui", "--workspace", "mlrun", cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
