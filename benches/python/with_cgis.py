"""The examples as they are."""

from functools import cache
from pathlib import Path

import cgis
from workloads import GENERATIONS, Array

EXAMPLES = Path(__file__).parents[2] / "examples"

SMALL = """PROGRAM small; INTERFACE extern in float given<N>, by; extern out float scaled<N>;
CODE CONTROL forall (g in given, s in scaled) s = g * by + 1;"""


@cache
def program(name: str) -> cgis.Program:
    if name == "small":
        return cgis.compile(SMALL, backend="cpu")
    return cgis.load(EXAMPLES / f"{name}.cgis", backend="cpu")


def mandelbrot(re: Array, im: Array, limit: int) -> Array:
    picture: Array = program("mandelbrot")(re=re, im=im, limit=limit)["picture"]
    return picture


def life(cells: Array) -> Array:
    picture: Array = program("life").instance(cells=cells).run(GENERATIONS)["picture"]
    return picture


def blur(photo: Array, sigma: float) -> Array:
    picture: Array = program("blur")(photo=photo, sigma=sigma)["picture"]
    return picture


def small(given: Array, by: float) -> Array:
    scaled: Array = program("small")(given=given, by=by)["scaled"]
    return scaled
