"""Races plain CGiS programs against the best CUDA, or against C with OpenMP, on the same data.

It fails if any results differ. It needs NumPy, and either an NVIDIA GPU with CuPy and
PyTorch, or gcc for `--backend cpu`.
"""

import argparse
import functools
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import c_twins
import numpy as np
from workloads import WORKLOADS, Array, Inputs

Twins = Callable[[str, int, Inputs, Array], dict[str, tuple[float, Array]]]
"""Gives the milliseconds and the result of each twin of a workload, for a size and inputs.
The last argument has the shape and the type of a result."""

TOLERANCE = 2e-3
"""How far floats may differ, as a share of the largest result. Integers must be equal."""


class RaceError(Exception):
    """A program did not run, or its result is not that of a twin."""


def run_cgis(
    cgis: Path, backend: str, program: Path, inputs: Inputs
) -> tuple[float, Array]:
    """The warm median time of a program, without compiling and transfers, and its result."""
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "saved.npy")
        command = [
            str(cgis),
            "run",
            str(program),
            "--backend",
            backend,
            "--fuse",
            "--repeat",
            "5",
        ]
        command += ["--timeout", "120", "--format", "json", "--save", f"result={saved}"]
        for stream, values in inputs.items():
            file = Path(folder, f"{stream}.npy")
            np.save(file, values)
            command += ["--load", f"{stream}={file}"]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if not finished.stdout:
            raise RaceError(
                f"cgis ended with status {finished.returncode}: {finished.stderr}"
            )
        report = json.loads(finished.stdout)
        for diagnostic in report["diagnostics"]:
            if diagnostic["severity"] == "error":
                raise RaceError(diagnostic["message"])
        result = np.load(saved)
    kernels = report["kernels"]
    is_one_launch = len(kernels) == 1 and kernels[0]["launches"] == 1
    return kernels[0]["ms"] if is_one_launch else report["time_ms"]["exe"], result


def compare(ours: Array, theirs: Array, twin: str) -> None:
    """Fails unless two results agree."""
    gap = (
        np.abs(ours.ravel().astype(np.float64) - theirs.ravel()).max()
        / np.abs(theirs).max()
    )
    allowed = 0 if ours.dtype.kind == "i" else TOLERANCE
    if np.isnan(gap) or gap > allowed:
        raise RaceError(f"differs from {twin} by {gap:.2g} of the largest value")


def race(cgis: Path, backend: str, program: Path, twins: Twins) -> float:
    """Prints the row of a workload, and returns the time of cgis over that of the fastest twin."""
    name = program.stem
    workload = WORKLOADS[name]
    size = workload.cpu_size if backend == "cpu" else workload.gpu_size
    inputs = workload.inputs(size)
    our_time, ours = run_cgis(cgis, backend, program, inputs)
    times = {}
    for twin, (time, theirs) in twins(name, size, inputs, ours).items():
        compare(ours, theirs, twin)
        times[twin] = time
    ratio = our_time / min(times.values())
    others = "   ".join(f"{twin} {time:.3f}" for twin, time in times.items())
    print(f"{name:10} {ratio:7.2f}x   cgis {our_time:.3f} ms   {others}", flush=True)
    return ratio


def summary(ratios: dict[str, float]) -> str:
    """The mean of some ratios, with the best and the worst."""
    ranked = sorted(ratios, key=lambda name: ratios[name])
    best, worst = ranked[0], ranked[-1]
    return (
        f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}x over {len(ratios)}; "
        f"best {best} {ratios[best]:.2f}x; worst {worst} {ratios[worst]:.2f}x"
    )


def load_twins(backend: str) -> Twins:
    """The twins that a back end races against. Exits if they cannot run here."""
    if backend == "cpu":
        try:
            return functools.partial(c_twins.measure, c_twins.build())
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"the race needs gcc with OpenMP: {error}")
    try:
        import cuda_twins
    except ImportError as error:
        sys.exit(f"the race needs CuPy and PyTorch: {error}")
    return cuda_twins.measure


def main() -> None:
    """Runs the workloads that the command line names, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cgis", type=Path, help="a release build")
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(WORKLOADS)}")
    programs = Path(__file__).parent / "programs"
    parser.add_argument(
        "--programs", type=Path, default=programs, help="other spellings of them"
    )
    parser.add_argument(
        "--backend", choices=["wgpu", "cpu"], default="wgpu", help="where cgis runs"
    )
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.names if name not in WORKLOADS]:
        parser.error(f"there is no workload `{unknown[0]}`")
    if not args.cgis.is_file():
        parser.error(f"{args.cgis} is no file")
    twins = load_twins(args.backend)

    ratios, failed = {}, []
    for name in args.names or WORKLOADS:
        try:
            program = args.programs / f"{name}.cgis"
            ratios[name] = race(args.cgis.resolve(), args.backend, program, twins)
        except RaceError as error:
            failed.append(name)
            print(f"{name:10} FAILED: {error}", flush=True)
    if ratios:
        print(summary(ratios))
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
