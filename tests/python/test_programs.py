"""Compiling and calling."""

import doctest
import json
import pickle
import runpy
from pathlib import Path

import cgis
import numpy as np
import pytest
from programs import EXAMPLES, SCALE, quietly


def test_the_example_in_the_docstring_holds():
    assert doctest.testmod(cgis) == (0, 3)


def test_the_example_in_the_readme_holds(capsys):
    readme = (EXAMPLES.parent / "README.md").read_text(encoding="utf-8")
    for tag, name in [("cgis", "energy.cgis"), ("python", "script.py")]:
        Path(name).write_text(readme.split(f"```{tag}\n")[1].split("```")[0])
    runpy.run_path("script.py")
    assert float(capsys.readouterr().out) == pytest.approx(500_000, rel=0.01)


def test_a_file_gives_what_the_command_gives(command, backend):
    photo = np.random.default_rng(2).integers(0, 256, (30, 40, 3), "u1")
    np.save("photo.npy", photo)
    blur = EXAMPLES / "blur.cgis"
    flags = ["--load", "photo=photo.npy", "--set", "sigma=1.5", "--outputs", "out.npz"]
    assert command("run", blur, *flags, "--fuse", "--backend", backend).returncode == 0
    program = cgis.load(blur, backend=backend)
    result = program(photo=photo, sigma=1.5)
    assert (program.name, program.sizes, program.inputs) == (
        "blur",
        ["W", "H"],
        ["photo", "sigma"],
    )
    assert list(result) == program.outputs == ["blurred", "picture"]
    np.testing.assert_array_equal(result["blurred"], np.load("out.npz")["blurred"])


def test_a_text_imports_from_the_current_folder():
    Path("half.cgish").write_text("procedure halve(inout float x) { x /= 2; }")
    text = 'PROGRAM p; INTERFACE extern inout float self<N>; CODE import "half.cgish"; CONTROL forall (e in self) halve(e);'
    assert cgis.compile(text, "cpu")(self=[3])["self"].tolist() == [1.5]


def test_a_compile_error_has_the_source_and_the_diagnostics_of_the_command(command):
    path = Path("p.cgis").resolve()
    path.write_text(SCALE.replace("g * by", "g * buy"))
    with pytest.raises(cgis.CompileError, match=r"s = g \* buy;\n.*\^\^\^") as caught:
        cgis.load("p.cgis")
    expected = json.loads(command("check", "p.cgis", "--format", "json").stdout)[
        "diagnostics"
    ]
    errors = [found for found in expected if found["severity"] == "error"]
    assert json.dumps(caught.value.diagnostics).replace(
        str(path), "p.cgis"
    ) == json.dumps(errors)
    assert (
        pickle.loads(pickle.dumps(caught.value)).diagnostics == caught.value.diagnostics
    )
    with pytest.raises(cgis.CompileError, match="cannot read this file"):
        cgis.load("absent.cgis")


def test_the_checkers_warnings_are_pythons():
    with pytest.warns(cgis.Warning, match="unused") as caught:
        cgis.compile(SCALE.replace("CODE", "intern int idle; CODE"), "cpu")
    assert (
        caught[0].filename == __file__ and caught[0].message.diagnostics[0]["line"] == 5
    )


@pytest.mark.parametrize(
    ("inputs", "code", "words"),
    [
        ({"given": [[1]]}, "made-up", "needs a value for `by`"),
        ({"by": 1}, "made-up", "needs a value for `given`"),
        ({"given": [[1]], "buy": 1}, "bad-run", "did you mean `by`"),
        ({"given": [[1]], "by": 1, "total": 0}, "bad-run", "`extern out`"),
        ({"given": [[1]], "by": 1, "W": 2}, "size-mismatch", "`W`"),
        ({"given": [[1]], "by": 1, "W": 1.0}, "size-mismatch", "must be an integer"),
    ],
)
def test_nothing_is_made_up(inputs, code, words):
    with pytest.raises(cgis.Error, match=words) as caught:
        cgis.compile(SCALE + "//@ by = 2", "cpu")(**inputs)
    assert [found["code"] for found in caught.value.diagnostics] == [code]


def test_a_size_that_no_array_tells_is_given_by_name():
    ramp = quietly(
        "PROGRAM p; INTERFACE extern out int s<N>; CODE CONTROL forall (e in s) e += indexX(e);"
    )
    with pytest.raises(cgis.Error, match="no value for `N`"):
        ramp()
    for length in [*range(1, 12), 3, 3, np.int64(11)]:
        assert ramp(N=length)["s"].tolist() == list(range(length))


def test_a_device_is_chosen_by_back_end_or_by_name():
    assert cgis.compile(SCALE, device="cpu").device == cgis.compile(SCALE, "cpu").device
    assert cgis.compile(SCALE, "wgpu").device != cgis.compile(SCALE, "cpu").device
    for choice in [{"backend": "cuda"}, {"device": "no such device"}]:
        with pytest.raises(cgis.Error) as caught:
            cgis.compile(SCALE, **choice)
        assert caught.value.diagnostics[0]["code"] == "device"


def test_lines_are_printed_and_a_failed_assertion_is_an_error(backend, capsys):
    program = quietly(
        'PROGRAM p; INTERFACE extern in int s<N>; CODE CONTROL\nprint("start");\nforall (e in s) assert(e > 0, "e is", e);',
        backend,
    )
    with pytest.raises(cgis.Error, match=r"at element \[1\]: e is -2") as caught:
        program(s=[1, -2])
    assert caught.value.diagnostics[0]["line"] == 3
    assert program(s=[1, 2]) == {}
    assert capsys.readouterr().out == "line 2: start\n" * 2
