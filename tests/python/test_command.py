"""The command that the package installs, its types, and its pictures in other readers."""

import subprocess
import sys
from pathlib import Path

import cgis
import numpy as np
import OpenEXR
import pytest
import tifffile
from PIL import Image


def test_the_command_has_its_version_and_its_statuses(command):
    assert command("--version").stdout == f"cgis {cgis.__version__}\n"
    assert [
        command(*args).returncode
        for args in [["devices"], ["check", "absent.cgis"], ["fly"]]
    ] == [0, 1, 2]


def test_the_command_starts_without_numpy():
    script = "import sys, cgis.__main__; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_stubs_describe_the_module_and_a_type_checker_finds_them():
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "cgis._native"], check=True)
    Path("user.py").write_text(
        "import cgis\ncgis.load('p.cgis').instance().run(steps='many')\n"
    )
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "user.py"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (
        'Argument "steps" to "run"' in checked.stdout
        and "Found 1 error" in checked.stdout
    )


def exr(name):
    [channel] = OpenEXR.File(name).channels().values()
    return channel.pixels


@pytest.mark.parametrize(
    ("declaration", "dtype", "shape", "name", "read"),
    [
        ("float4 s<W,H> : unorm8", "u1", (5, 7, 4), "s.tif", Image.open),
        ("float2 s<W,H> : unorm8", "u1", (5, 7, 2), "s.tif", Image.open),
        ("float s<W,H>", "f4", (5, 7), "s.tif", Image.open),
        ("float3 s<W,H> : unorm16", "u2", (5, 7, 3), "s.tif", tifffile.imread),
        ("double s<W,H,D>", "f8", (2, 5, 7), "s.tif", tifffile.imread),
        ("float4 s<W,H>", "f4", (5, 7, 4), "s.exr", exr),
        ("float3 s<W,H> : half", "f2", (5, 7, 3), "s.exr", exr),
        ("float4 s<W,H> : unorm8", "u1", (5, 7, 4), "s.webp", Image.open),
        ("float3 s<W,H> : unorm8", "u1", (5, 7, 3), "s.bmp", Image.open),
    ],
)
def test_other_programs_read_the_pictures(
    command, declaration, dtype, shape, name, read
):
    Path("p.cgis").write_text(
        f"PROGRAM p; INTERFACE extern inout {declaration}; CODE CONTROL"
    )
    given = (np.random.default_rng(3).random(shape) * 250 + 1).astype(dtype)
    np.save("s.npy", given)
    assert (
        command(
            "run",
            "p.cgis",
            "--load",
            "s=s.npy",
            "--save",
            f"s={name}",
            "--backend",
            "cpu",
        ).returncode
        == 0
    )
    np.testing.assert_array_equal(np.asarray(read(name)), given, strict=True)
