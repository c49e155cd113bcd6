"""What goes in and comes out."""

import array
import ctypes
import mmap
import sys

import cgis
import numpy as np
import pandas as pd
import pytest
from programs import SCALE, keeper, quietly

GRID = np.arange(12).reshape(3, 4)


@pytest.mark.parametrize(
    "dtype",
    [
        "i1",
        "u1",
        "i2",
        "u2",
        "i4",
        "u4",
        "i8",
        "u8",
        "f2",
        "f4",
        "f8",
        "g",
        ">f4",
        ">i8",
        "O",
    ],
)
@pytest.mark.parametrize(
    "view",
    [
        lambda a: a,
        np.asfortranarray,
        lambda a: a[::-1, ::2],
        lambda a: a.T,
        lambda a: np.broadcast_to(a[0], (5, 4)),
        lambda a: a.tolist(),
    ],
)
def test_any_order_stride_and_type_goes_in(dtype, view):
    given = view(GRID.astype(dtype))
    result = cgis.compile(SCALE, "cpu")(given=given, by=2)
    assert result["scaled"].dtype == np.float32
    np.testing.assert_array_equal(result["scaled"], np.multiply(2, view(GRID)))
    assert type(result["total"]) is np.float32 and result["total"] == np.sum(view(GRID))


@pytest.mark.parametrize(
    "value",
    [range(3), (0, 1, 2), array.array("h", [0, 1, 2]), pd.Series([0, 1, 2])]
    + [np.ma.array([0, 1, 2]), np.array([[0, 1, 2]]), np.array([[0], [1], [2]])],
)
def test_whatever_numpy_converts_goes_in(value):
    assert keeper("int s<N>")(s=value)["s"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("declaration", "dtype", "shape"),
    [
        ("bool s<W,H>", "?", (2, 3)),
        ("bool2 s", "?", (2,)),
        ("uint s", "u4", ()),
        ("long3 s<N>", "i8", (2, 3)),
        ("double s<W,H,D>", "f8", (2, 3, 4)),
        ("float3x3 s[2]<N>", "f4", (5, 2, 3, 3)),
        ("float3 s<W,H> : unorm8", "u1", (151, 151, 3)),
        ("float s<N> : half", "f2", (7,)),
        ("int2 s<N> : int16", "i2", (20_000, 2)),
        ("bool s<N>", "?", (100_000,)),
    ],
)
def test_each_type_comes_back_as_it_went_in(declaration, dtype, shape, backend):
    if backend == "wgpu" and dtype in ("i8", "f8") and sys.platform != "linux":
        pytest.skip("Metal and DirectX do not have all 64-bit types")
    given = np.random.default_rng(1).integers(0, 100, shape).astype(dtype)
    result = keeper(declaration, backend)(s=given)["s"]
    assert (result.dtype, result.shape) == (np.dtype(dtype), shape)
    np.testing.assert_array_equal(result, given)


def test_structs_are_structured_arrays_whose_fields_go_by_name():
    padded = np.dtype(
        [("live", "?"), ("name", "O"), ("tag", ">i8"), ("at", "f8", 2)], align=True
    )
    given = np.array(
        [(True, "Io", 7, [1.5, 2.5]), (False, "Leda", -8, [3.5, 4.5])], padded
    )
    program = keeper("body s<N>")
    expected = np.array(
        [([1.5, 2.5], 7, True), ([3.5, 4.5], -8, False)],
        [("at", "f4", 2), ("tag", "i4"), ("live", "?")],
    )
    fields = {name: given[name] for name in ("at", "tag", "live")}
    for value in [
        given,
        given[["at", "live", "tag"]],
        fields,
        expected,
        [[1.5, 2.5, 7, 1], [3.5, 4.5, -8, 0]],
    ]:
        result = program(s=value)["s"]
        assert result.dtype == expected.dtype and (result == expected).all()
    assert program.instance(s=given)["s.tag"].tolist() == [7, -8]

    edges = keeper("edge s<N>")(N=3)["s"]
    edges["ends"]["id"][2, 1] = 2**64 - 1
    edges["turn"][1] = np.eye(3)
    assert (keeper("edge s<N>")(s=edges[::-1])["s"] == edges[::-1]).all()


def test_the_columns_of_a_table_go_by_name():
    program = quietly(
        "PROGRAM p; INTERFACE struct { float a; int b; } pair; extern inout pair s<N>; CODE CONTROL"
    )
    table = pd.DataFrame({"name": ["x", "y"], "b": [1, 2], "a": [0.5, 1.5]})
    assert program(s=table)["s"].tolist() == [(0.5, 1), (1.5, 2)]


def test_a_complex_number_is_a_float2():
    assert keeper("float2 s<N>")(s=[1 + 2j, 3j])["s"].tolist() == [[1, 2], [0, 3]]


@pytest.mark.parametrize(
    ("declaration", "value", "code", "words"),
    [
        ("int s<N>", [1, 2.5], "bad-data", "2.5 for `s` at [1]"),
        ("int s<N>", [np.nan], "bad-data", "does not fit `int`"),
        ("uint s", -1, "bad-data", "does not fit `uint`"),
        ("int s", 2**31, "bad-data", "does not fit `int`"),
        ("long s", 2**70, "bad-data", "no array of numbers"),
        ("bool s<N>", [0, 2], "bad-data", "does not fit `bool`"),
        ("float s<N>", [1e39], "bad-data", "does not fit `float`"),
        ("float s<N>", [1j], "bad-data", "has the type `<c16`"),
        ("float s<N>", ["1"], "bad-data", "has the type"),
        ("float s<N>", np.array([1], "M8[s]"), "bad-data", "has the type"),
        ("float s", None, "bad-data", "no array of numbers"),
        ("float s<W,H>", [[1, 2], [3]], "bad-data", "no array of numbers"),
        ("float s<N>", np.ma.array([1, 2], mask=[0, 1]), "bad-data", "masked"),
        ("float s<N>", np.zeros(0, "f4"), "size-mismatch", "no elements"),
        ("float s<N>", 1.0, "size-mismatch", "needs (N,)"),
        (
            "float3 s<W,H>",
            np.zeros((2, 2, 4), "f4"),
            "size-mismatch",
            "needs (H, W, 3)",
        ),
        ("float s<N,N>", np.zeros((2, 3), "f4"), "size-mismatch", "`N`"),
        ("body s<N>", {"tag": [1], "live": [True, True]}, "size-mismatch", "`N`"),
    ],
)
def test_what_does_not_fit_is_refused(declaration, value, code, words):
    with pytest.raises(cgis.Error) as caught:
        keeper(declaration)(s=value)
    [diagnostic] = caught.value.diagnostics
    assert diagnostic["code"] == code and words in diagnostic["message"]
    assert f"extern inout {declaration};" in str(caught.value)


@pytest.mark.parametrize(
    ("declaration", "value", "words"),
    [
        ("float s<N>", [1, 16777217], "becomes 16777216"),
        ("float s<N>", np.array([0.5, 1550083467.0]), "becomes 1550083456"),
        ("double s", 2**53 + 1, "becomes 9007199254740992"),
        ("float s", 1e-60, "becomes 0.0"),
        ("float s<N>", np.r_[np.ones(5000), 1e-60], "becomes 0.0"),
        ("float s<N> : unorm8", [128.0], "becomes 1.0"),
        ("float s<N> : unorm16", np.array([255], "u1"), "holds `uint8`"),
    ],
)
def test_a_loss_is_warned_of_at_the_call(declaration, value, words):
    with pytest.warns(cgis.Warning, match=words) as caught:
        keeper(declaration)(s=value)
    assert [warning.filename for warning in caught] == [__file__]


def test_large_arrays_are_neither_changed_nor_shared_with_later_calls(backend):
    program = quietly(
        """PROGRAM p; INTERFACE extern in float a<N>; extern inout float b<N>; extern out float c<N>, idle<N>;
        CODE CONTROL forall (p in a, q in b, r in c) { r += q; q = b[indexX(q) - 1] + p; }""",
        backend,
    )
    a, b = np.ones(100_000, "f4"), np.full(100_000, 2, "f4")
    first = program(a=a, b=b)
    first["idle"][:] = 9
    second = program(a=a + 1, b=b + 1)
    without = program(a=a)
    assert (a == 1).all() and (b == 2).all()
    for result, values in [
        (first, [3, 2, 9]),
        (second, [5, 3, 0]),
        (without, [1, 0, 0]),
    ]:
        assert [np.unique(data).tolist() for data in result.values()] == [
            [value] for value in values
        ]


@pytest.mark.skipif(sys.platform != "linux", reason="it looks at Linux's page tables")
def test_a_large_input_is_read_where_it_lies_and_no_further():
    size, page = 4 << 20, mmap.PAGESIZE
    memory = mmap.mmap(-1, size + 2 * page, flags=mmap.MAP_PRIVATE)
    start = np.frombuffer(memory, "u1").ctypes.data

    def protect(offset, length, access):
        where = ctypes.c_void_p(start + offset)
        assert ctypes.CDLL(None).mprotect(where, ctypes.c_size_t(length), access) == 0

    np.frombuffer(memory, "u1")[:] = 1
    protect(0, size + 2 * page, 0)
    protect(page, size, mmap.PROT_READ)
    # Each array ends where the readable memory does, and its length fills no vector.
    for declaration, dtype, shape in [
        ("uint s<W,H>", "u4", (1021, 1027)),
        ("uint3 s<W,H>", "u4", (331, 1021, 3)),
        ("uint3 s<W,H> : uint8", "u1", (1021, 1028, 3)),
    ]:
        nbytes = np.prod(shape) * np.dtype(dtype).itemsize
        given = np.ndarray(shape, dtype, memory, page + size - nbytes)
        kind = declaration.split()[0]
        program = quietly(
            f"""PROGRAM p; INTERFACE extern in {declaration}; extern out {kind} near<W,H>;
            CODE CONTROL forall (e in s, n in near) n = e + s[indexXY(e) + 1] + s[indexXY(e) * 2];"""
        )
        assert (program(s=given)["near"] == 3 * int(given.flat[0])).all()

    # A copy would touch the pages that the program does not.
    protect(2 * page, size - page, 0)
    program = quietly(
        "PROGRAM p; INTERFACE extern in uint s<N>; extern out uint first; CODE CONTROL first = s[0];"
    )
    assert program(s=np.ndarray(size // 4, "u4", memory, page))["first"] == 0x01010101
    protect(0, size + 2 * page, mmap.PROT_READ)
