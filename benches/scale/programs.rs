//! The files that are measured. In a template, `§` stands for the number of a copy.

use std::fs;
use std::path::Path;

use crate::program;
use crate::support::Result;

/// The usual lines of a large file.
const LINES: usize = 10_000;

/// The usual programs of a workspace, files of a batch, and pasted functions.
const COUNT: usize = 200;

/// Copies a stream.
const COPY: &str = "\
PROGRAM copy;
INTERFACE
extern in float given<W,H>;
extern out float copied<W,H>;
CODE
import \"§.cgish\";
CONTROL
forall (g in given, c in copied) keep(g, c);
";

const FRAGMENT: &str = "procedure keep(in float value, out float result) {\n    result = value * 1;\n}\n";

/// The sections of a program that uses the extensions: what each starts with, and what each stage adds to it.
const EXTENDED: [(&str, &str); 3] = [
    (
        "//@ N = 8\nPROGRAM extended;\nINTERFACE\n",
        "\
struct { double mass; float3x3 turn; float shares[4]; } Body§;
extern inout Body§ bodies§<N>;
extern inout float volume§<N,N,N> : half;
extern out long total§;
intern int keys§<N>, ranks§<N>;
intern int bins§<16>;
",
    ),
    (
        "CODE\nimport \"std/math.cgish\";\nimport \"std/noise.cgish\";\nimport \"std/reduce.cgish\";\n",
        "\
procedure spin§(inout Body§ body, out int key) {
    float3 axis = body.turn \\ [1.0, 0.5, §];
    for (int i = 0; i < 4; i++) {
        body.shares[i] = saturate(body.shares[i] + length(axis) / (i + 1));
    }
    body.turn = body.turn \\ body.turn;
    body.mass = sqrt(abs(body.mass) + §);
    assert(body.mass >= 0, \"a negative mass:\", body.mass);
    key = int(15 * body.shares[int(axis.x) & 3]);
}

steps relax§(inout float cells<w,h,d>, in int sweeps) {
    intern float next<w,h,d>;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        forall (x < w, y < h, z < d) next[x, y, z] = (cells[x, y, z - 1] + cells[x, y, z + 1]) / 2 + §;
        forall (c in cells, n in next) c = n;
    }
}

",
    ),
    (
        "CONTROL\n",
        "\
forall (b in bodies§, k in keys§) spin§(b, k);
sort(keys§);
scan (k in keys§, r in ranks§) sum(k, r);
forall (k in keys§, r in ranks§) bins§[k] += r;
forall (b in bins§) sum(long(b), total§);
relax§(volume§, 2);
print(\"stage §:\", total§);
",
    ),
];

/// Orders records, and counts along them.
const RECORDS: &str = "\
PROGRAM records;
INTERFACE
struct { double mass; long tag; float shares[2]; } Record;
extern inout Record records<N>;
intern int keys<N>, sums<N>;
CODE
import \"std/reduce.cgish\";
CONTROL
forall (r in records, k in keys) k = int(1000 * r.shares[0]);
sort(keys);
scan (k in keys, s in sums) sum(k, s);
forall (r in records, s in sums) r.tag = s;
";

/// A function in GLSL.
const PASTED: &str = "\
float stripes§(vec2 p, int count) {
    if (count < 1) return 0.;
    int band = int(p.x * float(count));
    return fract(dot(p, vec2(band, §)) / 2.);
}
";

fn copies(template: &str, count: usize) -> String {
    (1..=count).map(|number| template.replace('§', &number.to_string())).collect()
}

/// Writes the files for one factor.
pub(crate) fn write(folder: &Path, factor: usize) -> Result<()> {
    for name in ["many", "importers", "batch", "results"] {
        fs::create_dir_all(folder.join(name))?;
    }
    fs::write(folder.join("large.cgis"), program::generate(LINES * factor).0)?;
    let stages = LINES * factor / EXTENDED.iter().map(|(_, stage)| stage.lines().count()).sum::<usize>();
    let extended = EXTENDED.map(|(start, stage)| start.to_owned() + &copies(stage, stages));
    fs::write(folder.join("extended.cgis"), extended.concat())?;
    fs::write(folder.join("records.cgis"), RECORDS)?;
    let functions = copies(PASTED, COUNT * factor);
    fs::write(folder.join("pasted.cgis"), format!("PROGRAM pasted;\nINTERFACE\nCODE\n{functions}CONTROL\n"))?;
    fs::write(folder.join("importers/shared.cgish"), FRAGMENT)?;
    for number in 0..COUNT * factor {
        fs::write(folder.join(format!("many/{number}.cgis")), COPY.replace('§', &number.to_string()))?;
        fs::write(folder.join(format!("many/{number}.cgish")), FRAGMENT)?;
        fs::write(folder.join(format!("importers/{number}.cgis")), COPY.replace('§', "shared"))?;
        fs::write(folder.join(format!("batch/{number}.csv")), copies("§,0.5,-2,1e3\n", 64))?;
    }
    Ok(())
}
