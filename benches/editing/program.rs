//! A large program: many stages of a simulation, each with its data, its procedures and its steps.

/// What each stage declares. `§` stands for its number, and `¶` for the number of the stage before.
const INTERFACE: &str = "\
// Stage §: particles that drift over a height field.
struct { float2 place; float2 speed; float mass; } Particle§;
extern inout Particle§ particles§<N>;
extern in float damping§;
intern float height§<W,H>;
intern float energy§<N>;
extern out float total§;
";

const CODE: &str = "\
// Keeps a number between two others.
procedure limit§(in float value, in float low, in float high, out float result) {
    result = value;
    if (value < low) {
        result = low;
    } else if (value > high) {
        result = high;
    }
}

// Counts the rounds until a point escapes.
procedure terrain§(in float2 pixel, in float width, out float level) {
    float a = 3 * pixel.x / width - 2;
    float b = 2.25 * pixel.y / width - 1.125;
    float x = 0, y = 0;
    int rounds = 0;
    while (rounds < 64 and x * x + y * y <= 4) {
        float next = x * x - y * y + a;
        y = 2 * x * y + b;
        x = next;
        rounds += 1;
    }
    limit§(rounds * 0.125, 0, §, level);
}

// Moves a cell towards the mean of its neighbours.
procedure smooth§(inout float cell, in float before, in float rate) {
    gather cell: north<0,-1>, west<-1,0>, east<1,0>, south<0,1>;
    float mean = (north + west + east + south) / 4;
    float change = (mean - cell) * rate + before * 0.01;
    float bounded;
    limit¶(change, -1, 1, bounded);
    cell += bounded;
}

// Advances a particle, and bounces it off the walls.
procedure drift§(inout Particle§ body, in float drag, out float kinetic) {
    float2 speed = body.speed * drag;
    float2 place = body.place;
    for (int part = 0; part < 4; part += 1) {
        place += speed * 0.25;
        if (place.x < 0 or place.x > 1) {
            speed.x = -speed.x;
        }
        if (place.y < 0 or place.y > 1) {
            speed.y = -speed.y;
        }
    }
    body.place = place;
    body.speed = speed;
    kinetic = body.mass * (speed.x * speed.x + speed.y * speed.y) / 2;
}

procedure sum§(in float next, reduce float so_far) {
    so_far += next;
}

";

const CONTROL: &str = "\
forall (h in height§) terrain§(indexXY(h), W, h);
forall (h in height§, b in height¶) smooth§(h, b, damping§);
forall (p in particles§, e in energy§) drift§(p, damping§, e);
forall (e in energy§) sum§(e, total§);
";

/// What the first stage builds on.
const START: [&str; 3] = [
    "//@ N = 4096\n//@ W = 256\n//@ H = 256\nPROGRAM stages;\n\nINTERFACE\nextern in float height0<W,H>;\n",
    "\nCODE\nprocedure limit0(in float x, in float low, in float high, out float y) { y = x < low ? low : high; }\n\n",
    "CONTROL\n",
];

/// A program of at least that many lines, and the number of the stage in its middle.
pub(crate) fn generate(lines: usize) -> (String, usize) {
    let parts = [INTERFACE, CODE, CONTROL];
    let stages = lines.div_ceil(parts.concat().lines().count());
    let mut text = String::new();
    for (start, part) in START.into_iter().zip(parts) {
        text += start;
        text.extend((1..=stages).map(|n| part.replace('§', &n.to_string()).replace('¶', &(n - 1).to_string())));
    }
    (text, stages / 2)
}
