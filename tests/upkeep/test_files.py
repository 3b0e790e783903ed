"""A restore keeps collectors off the file, files are private, and a full disk is explained."""

import subprocess
import sys

import duckdb
import pytest

from spanscore.cli import upkeep
from spanscore.lake.stores import Folder
from spanscore.storage.database import Database
from spanscore.storage.errors import StorageError
from spanscore.util.errors import InputError

OPEN = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('CREATE TABLE mine (a INT)')"


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    Database(path := tmp_path_factory.mktemp("backup") / "backup.duckdb").close()
    return path


def start_during_the_check(monkeypatch, db):
    """Another process opens the database while a restore verifies its copy."""
    verified, statuses = upkeep._verified, []

    def verify(*arguments):
        totals = verified(*arguments)
        statuses.append(subprocess.run([sys.executable, "-c", OPEN, db]).returncode)
        return totals

    monkeypatch.setattr(upkeep, "_verified", verify)
    return statuses


def test_nothing_can_open_the_file_during_a_restore(backup, tmp_path, monkeypatch):
    (db := tmp_path / "a.duckdb").write_bytes(backup.read_bytes())
    (left := tmp_path / "a.duckdb.work" / "killed").mkdir(parents=True)
    (left / "new.duckdb").touch()
    statuses = start_during_the_check(monkeypatch, db)
    upkeep.restore(backup, db, replace=True)
    assert statuses == [1] and list(tmp_path.iterdir()) == [db]


def test_a_restore_does_not_replace_a_file_that_was_made_meanwhile(backup, tmp_path, monkeypatch):
    start_during_the_check(monkeypatch, db := tmp_path / "a.duckdb")
    with pytest.raises(InputError, match="in use"):
        upkeep.restore(backup, db, replace=False)
    with duckdb.connect(db) as kept:
        assert kept.execute("SHOW TABLES").fetchall() == [("mine",)]


def test_a_new_database_is_private_until_its_owner_shares_it(tmp_path):
    with Database(db := tmp_path / "a.duckdb"):
        assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600, 0o600]
    db.chmod(0o640)
    with Database(db):
        assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o640, 0o640]


def test_a_lakes_files_take_the_permissions_of_its_folder(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared").chmod(0o750)
    for name, modes in (("new", {0o700, 0o600}), ("shared", {0o750, 0o640})):
        Folder(tmp_path / name).create("day=1/part=a/file", b"")
        assert {path.stat().st_mode & 0o777 for path in (tmp_path / name).rglob("*")} == modes


def test_a_full_disk_says_how_much_room_is_needed(tmp_path):
    full = duckdb.IOException("Could not write file: No space left on device")
    advice = pytest.raises(StorageError, match=r"Free \d+ MiB beside")
    with Database(tmp_path / "a.duckdb") as database, advice, database.cursor():
        raise full
