"""Programs that several tests use."""

import warnings
from pathlib import Path

import cgis

EXAMPLES = Path(__file__).parents[2] / "examples"

SCALE = """PROGRAM scale;
INTERFACE
extern in float given<W,H>, by;
extern out float scaled<W,H>, total;
CODE
procedure add(in float next, reduce float sum) { sum += next; }
CONTROL
forall (g in given, s in scaled) s = g * by;
forall (g in given) add(g, total);
"""

# It has an input, an output and `intern` data that all carry over from step to step.
DRIFT = """PROGRAM drift;
INTERFACE
extern in float rate;
extern inout float field<N>;
extern out float energy;
intern float speed<N>;
CODE
procedure add(in float next, reduce float sum) { sum += next; }
CONTROL
forall (f in field, s in speed) { s += rate * sin(f + energy); f += s; }
forall (s in speed) add(s * s, energy);
"""

STRUCTS = """
struct { float2 at; int tag; bool live; } body;
struct { ulong id; double2 at; } corner;
struct { corner ends[2]; float3x3 turn; } edge;
"""


def keeper(declaration, backend="cpu"):
    """A program that leaves `s` alone, which is declared as given."""
    text = f"PROGRAM p; INTERFACE {STRUCTS} extern inout {declaration}; CODE CONTROL"
    return quietly(text, backend)


def quietly(text, backend="cpu"):
    """Compiles a program whose names need not all be used."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"warning\[(unused|endless)", cgis.Warning)
        return cgis.compile(text, backend)
