"""`%%cgis`, and what a notebook shows."""

import base64
import io

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from PIL import Image
from programs import EXAMPLES, SCALE


def outputs(notebook, **options):
    NotebookClient(notebook, timeout=300, kernel_name="python3", **options).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_example_shows_a_picture_and_a_table():
    shown = outputs(nbformat.read(EXAMPLES / "ripples.ipynb", 4))
    assert [output for output in shown if output.get("name") == "stderr"] == []
    data = [output.get("data", {}) for output in shown]
    [first, *_] = [each["image/png"] for each in data if "image/png" in each]
    picture = Image.open(io.BytesIO(base64.b64decode(first)))
    assert picture.size == (480, 320) and len(set(picture.convert("L").tobytes())) > 50
    [table] = [each["text/html"] for each in data if "text/html" in each]
    assert "<td>200</td>" in table


def test_a_cell_defines_a_program_or_shows_its_faults():
    cells = [
        "import cgis",
        "%%cgis twice --backend cpu\n" + SCALE,
        "print(twice(given=[[4]], by=2)['scaled'])",
        "%%cgis\n" + SCALE.replace("g * by", "g * buy"),
        "cgis.Kernels([dict(name='k', file='<b>.cgish', line=1, launches=1, ms=0)])",
    ]
    notebook = new_notebook(cells=[new_code_cell(cell) for cell in cells])
    program, printed, error, table = outputs(notebook, allow_errors=True)
    assert "in float given<W,H>" in program["data"]["text/plain"]
    assert printed["text"] == "[[8.]]\n"
    assert error["traceback"][0].startswith("error[") and error["traceback"][
        1
    ].endswith(" <text>:9:42")
    assert "&lt;b&gt;.cgish:1" in table["data"]["text/html"]
