"""Writes the samples in this folder with the libraries that users have.

It needs NumPy, Pillow, pandas, tifffile, imagecodecs and OpenEXR. cgis itself wrote
`checkpoint-1.npz`, which stands for what users have stored, and so is never renewed.
"""

import os
from pathlib import Path

import imagecodecs
import numpy as np
import OpenEXR
import pandas as pd
import tifffile
from PIL import ExifTags, Image

GRID = np.array([[1, 2, 3], [4, 5, 6]])
REALS = np.array([[0.5, -1.25, 3.0], [1000.0, np.nan, -np.inf]])
BODIES = pd.DataFrame(
    {
        "name": ["Io, the moon", "Europa"],
        "live": [True, False],
        "at_y": [2.5, 4.5],
        "at_x": [1.5, 3.5],
        "tag": [7, -8],
    }
)


def arrays() -> None:
    """Writes `.npy`, `.npz` and `.bin` files."""
    for dtype in ["i1", "u2", "i8", "u8", "f2", "f8"]:
        np.save(f"grid-{dtype}.npy", GRID.astype(dtype))
    np.save("grid-big.npy", GRID.astype(">i4"))
    np.save("grid-fortran.npy", np.asfortranarray(GRID.astype(">f8")))
    np.savez_compressed("grid.npz", GRID)
    GRID.astype("<i4").tofile("grid.bin")
    np.save("reals.npy", REALS)
    np.save("mask.npy", GRID > 4)
    np.save("block.npy", np.asfortranarray(np.arange(12).reshape(2, 1, 3, 2)))
    np.save("complex.npy", np.array([1 + 2j, 3 - 4j]))
    np.save("single.npy", np.float64(0.25))
    np.save("tiny.npy", np.array([1, 1e-60]))
    np.save("row.npy", GRID[:1])
    np.save("huge.npy", np.array([[1, 2], [2**40, 4]]))
    np.save("objects.npy", np.array([[1], [2, 3]], dtype=object))
    padded = np.dtype([("live", "?"), ("tag", ">i8"), ("at", "f8", (2,))], align=True)
    bodies = np.zeros(2, padded)
    bodies["live"], bodies["tag"] = BODIES.live, BODIES.tag
    bodies["at"] = BODIES[["at_x", "at_y"]]
    np.save("bodies.npy", bodies)
    at, tag, live = bodies["at"], bodies["tag"], bodies["live"]
    np.savez(
        "fields.npz", allow_pickle=False, **{"s.at": at, "s.tag": tag, "s.live": live}
    )
    np.savez_compressed("inputs.npz", s=GRID, W=3)


def wide_and_nested() -> None:
    """Writes arrays of 64-bit numbers, of matrices, and of structs with arrays in them."""
    np.save("stamps.npy", np.array([2**53 + 1, -(2**63)]))
    np.save("matrices.npy", np.asfortranarray(np.arange(8.0).reshape(2, 2, 2)))
    corner = np.dtype([("id", "u8"), ("at", "f4", (2,))])
    edges = np.zeros(2, np.dtype([("ends", corner, (2,)), ("live", "?")], align=True))
    edges["ends"]["id"] = [[1, 2], [3, 2**64 - 1]]
    edges["ends"]["at"] = np.arange(8).reshape(2, 2, 2)
    edges["live"] = [True, False]
    np.save("edges.npy", edges)
    np.save("levels.npy", np.array([0, 51, 255], "u1"))


def tables() -> None:
    """Writes text files."""
    np.savetxt("savetxt.txt", REALS, header="a b c", footer="the end")
    np.savetxt("savetxt.csv", GRID, delimiter=",", header="a, b and c")
    frame = pd.DataFrame(REALS)
    frame.to_csv("pandas.csv", na_rep="nan")
    frame.to_csv("pandas-gaps.csv")
    frame.to_csv("pandas-numbered.csv", index=False, na_rep="nan")
    pd.DataFrame(GRID).to_csv("pandas-integers.csv", index=False)
    frame.to_csv("pandas-german.csv", sep=";", decimal=",", na_rep="NaN")
    frame.to_csv("pandas-wide.tsv", sep="\t", encoding="utf-16", na_rep="nan")
    BODIES.to_csv("bodies.csv")


def pictures() -> None:
    """Writes `.png` and `.jpg` files."""
    Image.fromarray(GRID.astype("u1")).save("grey.png")
    Image.fromarray((GRID * 10000).astype("u2")).save("deep.png")
    Image.fromarray(GRID > 4).save("mask.png")
    rgba = np.array([[[255, 0, 0, 255], [0, 51, 102, 0]]], "u1")
    Image.fromarray(rgba).save("rgba.png")
    palette = Image.fromarray(np.array([[0, 1]], "u1"))
    palette.putpalette([255, 0, 0, 0, 51, 102])
    palette.save("palette.png", transparency=1)
    # Flat blocks of 8 by 8 pixels come through a JPEG as they are.
    blocks = Image.fromarray(np.kron(GRID * 40, np.ones((8, 8))).astype("u1"))
    blocks.convert("RGB").save("progressive.jpg", quality=100, progressive=True)
    # How each orientation stores the upright picture.
    turn = Image.Transpose
    for orientation, stored in {
        2: turn.FLIP_LEFT_RIGHT,
        3: turn.ROTATE_180,
        4: turn.FLIP_TOP_BOTTOM,
        5: turn.TRANSPOSE,
        6: turn.ROTATE_90,
        7: turn.TRANSVERSE,
        8: turn.ROTATE_270,
    }.items():
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        blocks.transpose(stored).save(
            f"turned-{orientation}.jpg", quality=100, exif=exif
        )


def other_pictures() -> None:
    """Writes `.tif`, `.exr`, `.hdr`, `.webp` and `.bmp` files."""
    grey = Image.open("grey.png")
    grey.save("grey-lzw.tif", compression="tiff_lzw")
    grey.save("grey-packbits.tif", compression="packbits")
    grey.save("grey.bmp")
    grey.save("grey.webp", lossless=True)
    sideways = grey.transpose(Image.Transpose.ROTATE_90)
    sideways.save("turned.tif", tiffinfo={ExifTags.Base.Orientation: 6})
    Image.open("mask.png").save("mask.tif", compression="group4")
    Image.open("palette.png").save("palette.tif")
    rgba = Image.open("rgba.png")
    rgba.save("rgba.webp", lossless=True, exact=True)
    planes = np.asarray(rgba).transpose(2, 0, 1)
    tifffile.imwrite(
        "rgba-planes.tif", planes, photometric="rgb", planarconfig="separate"
    )
    deep = (GRID * 10000).astype("u2")
    tifffile.imwrite(
        "deep-big.tif", deep, byteorder=">", compression="zlib", predictor=True
    )
    tifffile.imwrite("signed.tif", GRID.astype("i2"))
    tifffile.imwrite("reals.tif", REALS.astype("f4"))
    tifffile.imwrite(
        "reals-tiled.tif", REALS, tile=(16, 16), compression="zlib", predictor=True
    )
    pages = np.array([GRID, 2 * GRID], "u1")
    tifffile.imwrite("pages.tif", pages, photometric="minisblack")
    orange = np.full((16, 16, 3), [250, 120, 20], "u1")
    tifffile.imwrite("orange-jpeg.tif", orange, compression="jpeg")
    bright = np.array([[[8, 0.5, 0.25], [0, 1, 2]]], "f4")
    Path("bright.hdr").write_bytes(imagecodecs.rgbe_encode(bright, header=True))
    header = {"compression": OpenEXR.PIZ_COMPRESSION}
    OpenEXR.File(header, {"RGB": bright.astype("f2")}).write("bright.exr")
    OpenEXR.File({}, {"Z": REALS.astype("f4")}).write("reals.exr")


def later_checkpoint() -> None:
    """Writes a checkpoint of a version that does not exist."""
    arrays = {**np.load("checkpoint-1.npz"), "checkpoint-version": np.uint64(1000)}
    np.savez("checkpoint-later.npz", **arrays)


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    arrays()
    wide_and_nested()
    tables()
    pictures()
    other_pictures()
    later_checkpoint()
