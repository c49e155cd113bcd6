"""The same work as loops over all cores, in single precision and with fast maths."""

import numpy as np
from numba import njit, prange
from workloads import GENERATIONS, Array

f32 = np.float32

PHASES = np.array([0.75, 0.3, -0.35], f32)
# For each colour: a cold cell, what heat adds, what its cube adds, and a live cell.
EMBERS = np.array(
    [[0.02, 0.5, 0.45, 1], [0.02, 0, 0.45, 0.97], [0.08, 0.75, -0.75, 0.85]], f32
)


@njit(parallel=True, fastmath=True)
def escape(re: Array, im: Array, limit: int, picture: Array) -> int:
    inside = 0
    for row in prange(re.shape[0]):
        for column in range(re.shape[1]):
            x, y, n = f32(0), f32(0), 0
            while n < limit and x * x + y * y < f32(256):
                x, y = x * x - y * y + re[row, column], f32(2) * x * y + im[row, column]
                n += 1
            inside += n == limit
            time = (
                f32(0) if n == limit else f32(n + 3) - np.log2(np.log2(x * x + y * y))
            )
            angle, fade = (
                f32(0.5) * np.sqrt(max(time, f32(0))),
                min(time / f32(6), f32(1)),
            )
            for colour in range(3):
                wave = f32(0.5) - f32(0.5) * np.cos(angle - PHASES[colour])
                picture[row, column, colour] = wave * fade
    return inside


def mandelbrot(re: Array, im: Array, limit: int) -> Array:
    picture = np.empty((*re.shape, 3), f32)
    escape(re, im, limit, picture)
    return picture


@njit(parallel=True, fastmath=True)
def generation(old: Array, new: Array, embers: Array, picture: Array) -> int:
    height, width = old.shape
    population = 0
    for y in prange(height):
        up, own, down = old[max(y - 1, 0)], old[y], old[min(y + 1, height - 1)]
        for x in range(width):
            left, right = max(x - 1, 0), min(x + 1, width - 1)
            near = up[left] + up[x] + up[right] + own[left] + own[right]
            near += down[left] + down[x] + down[right]
            alive = (near == 3) | (near == 2) & (own[x] == 1)
            new[y, x] = alive
            population += alive
            heat = max(f32(0.98) * embers[y, x], f32(alive))
            embers[y, x] = heat
            for colour in range(3):
                ember = EMBERS[colour, 0] + heat * EMBERS[colour, 1]
                ember += heat * heat * heat * EMBERS[colour, 2]
                picture[y, x, colour] = EMBERS[colour, 3] if alive else ember
    return population


def life(cells: Array) -> Array:
    old, new = cells.copy(), np.empty_like(cells)
    embers, picture = np.zeros(cells.shape, f32), np.empty((*cells.shape, 3), f32)
    for _ in range(GENERATIONS):
        generation(old, new, embers, picture)
        old, new = new, old
    return picture


@njit(parallel=True, fastmath=True)
def smear(photo: Array, sigma: float, blurred: Array, picture: Array) -> None:
    height, width, _ = photo.shape
    reach = int(np.ceil(3 * sigma))
    weights = np.empty(2 * reach + 1, f32)
    for tap in range(2 * reach + 1):
        weights[tap] = np.exp(-((tap - reach) ** 2) / (2 * sigma * sigma))
    weights /= weights.sum()
    streaks = np.zeros((height, width * 3), f32)
    for y in prange(height):
        light, streak = np.empty((width + 2 * reach) * 3, f32), streaks[y]
        for x in range(width + 2 * reach):
            for colour in range(3):
                srgb = f32(photo[y, min(max(x - reach, 0), width - 1), colour]) / f32(
                    255
                )
                curved = ((srgb + f32(0.055)) / f32(1.055)) ** f32(2.4)
                light[3 * x + colour] = srgb / f32(12.92) if srgb < 0.04045 else curved
        for tap in range(2 * reach + 1):
            shifted = light[3 * tap :]
            for at in range(width * 3):
                streak[at] += weights[tap] * shifted[at]
    for y in prange(height):
        light = np.zeros(width * 3, f32)
        for tap in range(2 * reach + 1):
            streak = streaks[min(max(y + tap - reach, 0), height - 1)]
            for at in range(width * 3):
                light[at] += weights[tap] * streak[at]
        for x in range(width):
            for colour in range(3):
                amount = light[3 * x + colour]
                curved = f32(1.055) * amount ** f32(1 / 2.4) - f32(0.055)
                srgb = amount * f32(12.92) if amount < 0.0031308 else curved
                level = np.uint8(srgb * f32(255) + f32(0.5))
                blurred[y, x, colour] = level
                before = photo[y, x, colour] if x < width // 2 else np.uint8(255)
                picture[y, x, colour] = before if x <= width // 2 else level


def blur(photo: Array, sigma: float) -> Array:
    blurred, picture = np.empty_like(photo), np.empty_like(photo)
    smear(photo, sigma, blurred, picture)
    return picture


@njit(fastmath=True)
def small(given: Array, by: float) -> Array:
    return given * f32(by) + f32(1)
