"""The tests of the installed package. `scripts/test-python` runs them."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(params=["cpu", "wgpu"])
def backend(request):
    return request.param


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def command():
    """Runs the `cgis` that came with the package."""

    def run(*args):
        cgis = Path(sys.executable).with_name("cgis")
        return subprocess.run(
            [cgis, *args], capture_output=True, encoding="utf-8", check=False
        )

    return run
