import hashlib
import io
import json
import os
import stat
import zipfile
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from loopback import Loopback
from typer.testing import CliRunner

from vcot_lift.cli.main import app
from vcot_lift.errors import BadInput, ToolFailure
from vcot_lift.toolchain import install
from vcot_lift.toolchain.find import find_verus, find_z3, installed_folder
from vcot_lift.toolchain.install import install_verus

pytestmark = pytest.mark.usefixtures("no_verus")
PATH = os.environ["PATH"]
PROGRAM = stat.S_IFREG | 0o755


class Releases(BaseHTTPRequestHandler):
    def do_GET(self):
        release = self.path.split("/")[1]
        found = self.path == f"/{release}/verus-{release}-x86-linux.zip" and release in self.server.archives
        self.send_response_only(200 if found else 404)
        self.end_headers()
        self.wfile.write(self.server.archives.get(release, b""))


@pytest.fixture
def untried(monkeypatch):
    monkeypatch.setattr(install, "_require_working", lambda *release: None)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Linux")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    with Loopback(Releases) as server:
        server.archives = {"1": archive("1")}
        monkeypatch.setattr(install, "OFFICIAL_RELEASES", server.url)
        yield server


def archive(version, *extra, launcher="verus", script=""):
    build = json.dumps({"verus": {"version": version, "toolchain": "1.96.0-x86_64-unknown-linux-gnu"}})
    members = [
        (launcher, f"#!/bin/sh\n{script}", PROGRAM),
        ("z3", "", PROGRAM | stat.S_ISUID),
        ("version.json", build, 0o644),
    ]
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as release:
        for name, text, mode in [*members, *extra]:
            member = zipfile.ZipInfo(os.path.join("verus-x86-linux", name))  # noqa: PTH118
            member.external_attr = mode << 16
            release.writestr(member, text, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def stored_version():
    return json.loads(find_verus().beside("version.json").read_text())["verus"]["version"]


def test_the_command_installs_a_verus_that_later_commands_find(server, untried):
    server.archives[install.DEFAULT_RELEASE] = archive("2")
    result = CliRunner().invoke(app, ["install-verus", "--from", server.url])
    assert "Installed Verus 2" in result.stdout
    assert stored_version() == "2"
    assert find_z3(find_verus()).stat().st_mode == PROGRAM


def test_a_second_release_replaces_the_first(server, untried):
    server.archives["0"] = archive("0", ("stale", "", 0o644))
    install_verus("0")
    installed = install_verus("1", sha256=hashlib.sha256(server.archives["1"]).hexdigest().upper())
    assert installed.version == stored_version() == "1"
    assert not (installed_folder() / "stale").exists()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (None, "404"),
        (b"<html>", "damaged"),
        (archive("2")[:-30], "damaged"),
        (archive("2", launcher="other"), "not a Verus release"),
        (archive("2", ("../../../escaped", "", 0o644)), "unsafe"),
        (archive("2", ("link", "..", stat.S_IFLNK | 0o777)), "unsafe"),
        (archive("2", ("bomb", "0" * 20_000, 0o644)), "unpacks to more"),
        (b"0" * 20_000, "larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_changes_nothing(server, untried, monkeypatch, data, words):
    monkeypatch.setattr(install, "MAX_RELEASE_BYTES", 10_000)
    install_verus("1")
    server.archives = {"2": data} if data else {}
    with pytest.raises(ToolFailure, match=words):
        install_verus("2")
    assert stored_version() == "1"
    assert list(installed_folder().parent.iterdir()) == [installed_folder()]


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (
            "verus: required rust toolchain 1.96.0 not found",
            "\n  rustup install 1.96.0-x86_64-unknown-linux-gnu",
        ),
        ("verus: rustup not found, or not executable", "\n  rustup install 1.96.0-x86_64-unknown-linux-gnu"),
        ("libc.so.6: version 'GLIBC_2.39' not found (required by verus)", "older glibc"),
        ("Illegal instruction", "cannot start"),
    ],
)
def test_a_release_that_does_not_run_leaves_the_stored_one(server, monkeypatch, said, words):
    with monkeypatch.context() as patch:
        patch.setattr(install, "_require_working", lambda *release: None)
        install_verus("1")
    server.archives["2"] = archive("2", script=f'echo "{said}" >&2; exit 1')
    with pytest.raises(ToolFailure, match=words) as failure:
        install_verus("2")
    assert ("rustup install" in str(failure.value)) == ("rustup install" in words)
    assert stored_version() == "1"


def test_a_release_that_proves_a_lemma_is_stored(verus, server):
    server.archives["2"] = archive("2", script=f'PATH="{PATH}" exec "{verus.path}" "$@"')
    assert Path(install_verus("2").path).read_text().endswith('"$@"')


def test_a_wrong_checksum_name_or_machine_installs_nothing(server, monkeypatch):
    with pytest.raises(ToolFailure, match="SHA-256"):
        install_verus("1", sha256="00")
    with pytest.raises(BadInput, match="does not name"):
        install_verus("../1")
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    with pytest.raises(ToolFailure, match="no release for Linux aarch64"):
        install_verus("1")
    assert find_verus() is None
