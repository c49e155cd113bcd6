"""Data that stays on the device."""

import cgis
import numpy as np
import pytest
from programs import DRIFT, EXAMPLES, SCALE, quietly

FIELD = np.linspace(0, 3, 50, dtype="f4")


def test_data_stays_between_runs(backend):
    cells = np.zeros((6, 8), int)
    cells[2, 1:4] = 1
    life = cgis.load(EXAMPLES / "life.cgis", backend).instance(cells=cells)
    assert life.picture is None and life.kernels == []
    assert life.run()["cells"][1:4, 2].tolist() == [1, 1, 1]
    life.run(steps=5)
    np.testing.assert_array_equal(life["cells"], cells)
    assert (life.steps, life.sizes, life["W"], life["population"]) == (
        6,
        {"W": 8, "H": 6},
        8,
        3,
    )
    np.testing.assert_array_equal(life.picture, (life["picture"] * 255).round())
    assert {kernel["launches"] for kernel in life.kernels} == {5}
    assert sum(kernel["ms"] for kernel in life.kernels) > 0
    assert "generation" in repr(life.kernels)


def test_inputs_are_set_later_but_never_made_up():
    scale = cgis.compile(SCALE, "cpu").instance(W=2, H=1)
    for use in [scale.run, lambda: scale["by"], lambda: scale.save("s.npz")]:
        with pytest.raises(cgis.Error, match="needs a value for"):
            use()
    scale["given"], scale["by"] = [[1, 2]], 3
    for name, value, words in [
        ("given", [[1], [2]], "2 × 1 elements"),
        ("W", 3, "keeps its sizes"),
        ("total", 0, "out"),
    ]:
        with pytest.raises(cgis.Error, match=words):
            scale[name] = value
    with pytest.raises(cgis.Error, match="cannot run -1 steps"):
        scale.run(-1)
    assert scale.run()["scaled"].tolist() == [[3, 6]]


def test_streams_are_swapped_after_each_step(backend):
    scale = cgis.compile(SCALE, backend).instance(given=[[1, 2]], by=2)
    assert scale.run(3, swap=[("given", "scaled")])["given"].tolist() == [[8, 16]]
    for pair in [("given", "given"), ("given", "total")]:
        with pytest.raises(cgis.Error):
            scale.run(swap=[pair])


def test_instances_share_streams(backend):
    first = cgis.compile(SCALE, backend).instance(given=[[1, 2]], by=2)
    other = cgis.compile(SCALE, backend)
    second = other.instance(given=first.share("scaled"), by=10)
    for factor in [2, 3]:
        first["by"] = factor
        first.run()
        assert second.run()["scaled"].tolist() == [[10 * factor, 20 * factor]]
    assert other(given=second.share("scaled"), by=1)["total"] == 90
    del first
    assert second["given"].tolist() == [[3, 6]]
    with pytest.raises(cgis.Error, match="their sizes are"):
        other.instance(W=5, H=5)["given"] = second.share("given")


def test_a_restored_instance_goes_on_as_the_command_does(backend, command, tmp_path):
    (tmp_path / "p.cgis").write_text(DRIFT)
    program = cgis.load("p.cgis", backend)
    whole = program.instance(field=FIELD, rate=0.01).run(9)
    program.instance(field=FIELD, rate=0.01).run(2).save(tmp_path / "a.npz")
    flags = ["--resume", "a.npz", "--steps", "3", "--checkpoint", "b.npz"]
    done = command("run", "p.cgis", *flags, "--fuse", "--backend", backend)
    assert (done.returncode, done.stderr) == (0, "")
    assert np.load("b.npz")["checkpoint-steps"] == 5
    restored = whole.program.restore("b.npz").run(4)
    assert (restored.steps, restored["energy"]) == (9, whole["energy"])
    assert restored["field"].tobytes() == whole["field"].tobytes()
    with pytest.raises(cgis.Error, match="another program"):
        cgis.compile(SCALE, backend).restore("b.npz")


def test_a_damaged_checkpoint_is_refused():
    program = quietly(DRIFT)
    program.instance(field=FIELD, rate=1).save("a.npz")
    arrays = dict(np.load("a.npz"))
    for changed in [
        {"N": 3},
        {"N": -1},
        {"speed": FIELD[:2]},
        {"checkpoint-steps": "x"},
    ]:
        np.savez("b.npz", **arrays | changed)
        with pytest.raises(cgis.Error):
            program.restore("b.npz")
    del arrays["speed"]
    np.savez("b.npz", **arrays)
    with pytest.raises(cgis.Error, match="it lacks `speed`"):
        program.restore("b.npz")
