"""The same work as Taichi's kernels, on NumPy's memory and without a cache on disk.

Taichi does not take `-> None`, so a kernel without a result has no annotation for it.
"""

# mypy: allow-untyped-defs, allow-incomplete-defs

import os
from typing import Any

import numpy as np
import taichi as ti
from taichi.math import clamp, ivec2, log2, vec3
from workloads import GENERATIONS, Array

os.environ["TI_SKIP_VERSION_CHECK"] = "ON"
ti.init(arch=ti.cpu, offline_cache=False)

Floats: Any = ti.types.ndarray(ti.f32)
Ints: Any = ti.types.ndarray(ti.i32, ndim=2)
Colours: Any = ti.types.ndarray(vec3, ndim=2)
Photo: Any = ti.types.ndarray(ti.types.vector(3, ti.u8), ndim=2)


@ti.kernel
def escape(re: Floats, im: Floats, limit: int, picture: Colours) -> int:
    inside = 0
    for at in ti.grouped(re):
        x, y, n = 0.0, 0.0, 0
        while n < limit and x * x + y * y < 256:
            x, y = x * x - y * y + re[at], 2 * x * y + im[at]
            n += 1
        time = 0.0
        if n == limit:
            inside += 1
        else:
            time = n + 3 - log2(log2(x * x + y * y))
        angle = 0.5 * ti.sqrt(ti.max(time, 0)) - vec3(0.75, 0.3, -0.35)
        picture[at] = (0.5 - 0.5 * ti.cos(angle)) * ti.min(time / 6, 1)
    return inside


def mandelbrot(re: Array, im: Array, limit: int) -> Array:
    picture = np.empty((*re.shape, 3), np.float32)
    escape(re, im, limit, picture)
    return picture


@ti.kernel
def generation(old: Ints, new: Ints, embers: Floats, picture: Colours) -> int:
    population = 0
    for y, x in old:
        near = -old[y, x]
        for dy, dx in ti.static(ti.ndrange((-1, 2), (-1, 2))):
            near += old[
                clamp(y + dy, 0, old.shape[0] - 1), clamp(x + dx, 0, old.shape[1] - 1)
            ]
        alive = ti.select((near == 3) | (near == 2) & (old[y, x] == 1), 1, 0)
        new[y, x] = alive
        population += alive
        heat = ti.max(0.98 * embers[y, x], alive)
        embers[y, x] = heat
        ember = vec3(0.02, 0.02, 0.08) + heat * vec3(0.5, 0, 0.75)
        ember += heat * heat * heat * vec3(0.45, 0.45, -0.75)
        picture[y, x] = ti.select(alive, vec3(1, 0.97, 0.85), ember)
    return population


def life(cells: Array) -> Array:
    old, new = cells.copy(), np.empty_like(cells)
    embers = np.zeros(cells.shape, np.float32)
    picture = np.empty((*cells.shape, 3), np.float32)
    for _ in range(GENERATIONS):
        generation(old, new, embers, picture)
        old, new = new, old
    return picture


@ti.kernel
def to_light(photo: Photo, light: Colours):
    for at in ti.grouped(photo):
        srgb = ti.cast(photo[at], ti.f32) / 255
        light[at] = ti.select(
            srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4
        )


@ti.kernel
def smear(image: Colours, direction: ivec2, weights: Floats, mean: Colours):
    for at in ti.grouped(image):
        total = vec3(0)
        for tap in range(weights.shape[0]):
            near = at + (tap - weights.shape[0] // 2) * direction
            total += weights[tap] * image[clamp(near, 0, ivec2(image.shape) - 1)]
        mean[at] = total


@ti.kernel
def to_picture(photo: Photo, light: Colours, blurred: Photo, picture: Photo):
    for y, x in photo:
        amount = light[y, x]
        srgb = ti.select(
            amount < 0.0031308, amount * 12.92, 1.055 * amount ** (1 / 2.4) - 0.055
        )
        blurred[y, x] = ti.cast(srgb * 255 + 0.5, ti.u8)
        side = x - photo.shape[1] // 2
        picture[y, x] = ti.select(
            side < 0, photo[y, x], ti.select(side == 0, ti.u8(255), blurred[y, x])
        )


def blur(photo: Array, sigma: float) -> Array:
    reach = int(np.ceil(3 * sigma))
    weights = np.exp(
        -(np.arange(-reach, reach + 1, dtype=np.float32) ** 2) / (2 * sigma**2)
    )
    weights /= weights.sum()
    light, streaks = np.empty((2, *photo.shape), np.float32)
    blurred, picture = np.empty_like(photo), np.empty_like(photo)
    to_light(photo, light)
    smear(light, ivec2(0, 1), weights, streaks)
    smear(streaks, ivec2(1, 0), weights, light)
    to_picture(photo, light, blurred, picture)
    return picture


@ti.kernel
def scale(given: Floats, by: float, scaled: Floats):
    ti.loop_config(serialize=True)
    for at in range(given.shape[0]):
        scaled[at] = given[at] * by + 1


def small(given: Array, by: float) -> Array:
    scaled = np.empty_like(given)
    scale(given, by, scaled)
    return scaled
