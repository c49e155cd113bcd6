"""The same work on whole arrays."""

import numpy as np
from workloads import GENERATIONS, Array


def floats(*values: float) -> Array:
    return np.array(values, np.float32)


def mandelbrot(re: Array, im: Array, limit: int) -> Array:
    time = np.zeros(re.size, np.float32)
    # Only the points that have not escaped are carried on.
    left, c = np.arange(re.size), (re + 1j * im).ravel()
    z = np.zeros_like(c)
    for rounds in range(1, limit):
        z = z * z + c
        square = z.real * z.real + z.imag * z.imag
        out = square >= 256
        time[left[out]] = rounds + 3 - np.log2(np.log2(square[out]))
        left, c, z = left[~out], c[~out], z[~out]
    time = time.reshape(*re.shape, 1)
    angle = 0.5 * np.sqrt(np.maximum(time, 0)) - floats(0.75, 0.3, -0.35)
    picture: Array = (0.5 - 0.5 * np.cos(angle)) * np.minimum(time / 6, 1)
    return picture


def life(cells: Array) -> Array:
    heat = np.zeros((*cells.shape, 1), np.float32)
    for _ in range(GENERATIONS):
        padded = np.pad(cells, 1, mode="edge")
        rows = padded[:-2] + padded[1:-1] + padded[2:]
        near = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] - cells
        alive = (near == 3) | (near == 2) & (cells == 1)
        cells = alive.astype(np.int32)
        heat = np.maximum(0.98 * heat, alive[..., None])
        picture: Array = floats(0.02, 0.02, 0.08) + heat * floats(0.5, 0, 0.75)
        picture += heat * heat * heat * floats(0.45, 0.45, -0.75)
        picture[alive] = floats(1, 0.97, 0.85)
        cells.sum()
    return picture


def blur(photo: Array, sigma: float) -> Array:
    srgb = photo / np.float32(255)
    light = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    reach = int(np.ceil(3 * sigma))
    weights = np.exp(
        -(np.arange(-reach, reach + 1, dtype=np.float32) ** 2) / (2 * sigma**2)
    )
    for _ in range(2):
        light = light.swapaxes(0, 1)
        padded = np.pad(light, [(reach, reach), (0, 0), (0, 0)], mode="edge")
        light = np.zeros_like(light)
        for offset, weight in enumerate(weights / weights.sum()):
            light += weight * padded[offset : offset + len(light)]
    srgb = np.where(
        light < 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055
    )
    blurred = (srgb * 255 + 0.5).astype(np.uint8)
    picture, middle = blurred.copy(), photo.shape[1] // 2
    picture[:, :middle], picture[:, middle] = photo[:, :middle], 255
    return picture


def small(given: Array, by: float) -> Array:
    return given * by + 1
