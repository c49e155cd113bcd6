//! Thinning on a set of points, with a flood fill to see what a point holds together.

use std::collections::BTreeSet;

use serde_json::json;

use super::expected::assert_stream;

const SIZE: [i32; 2] = [24, 15];

type Point = (i32, i32);

fn touch(a: Point, b: Point) -> bool {
    (a.0 - b.0).abs().max((a.1 - b.1).abs()) == 1
}

/// Whether a point has several neighbours, which stay connected without it.
fn is_spare(ink: &BTreeSet<Point>, point: Point) -> bool {
    let mut unreached: Vec<Point> = ink.iter().copied().filter(|&other| touch(point, other)).collect();
    if unreached.len() < 2 {
        return false;
    }
    let mut front = vec![unreached.remove(0)];
    while let Some(next) = front.pop() {
        front.extend(unreached.extract_if(.., |other| touch(next, *other)));
    }
    unreached.is_empty()
}

fn thin(mut ink: BTreeSet<Point>) -> BTreeSet<Point> {
    loop {
        let count = ink.len();
        for (dx, dy) in [(0, -1), (0, 1), (-1, 0), (1, 0)] {
            let before = ink.clone();
            ink.retain(|&(x, y)| before.contains(&(x + dx, y + dy)) || !is_spare(&before, (x, y)));
        }
        if ink.len() == count {
            return ink;
        }
    }
}

#[test]
fn the_small_run_expects_this_skeleton() {
    let ring = |x: i32, y: i32| (4..40).contains(&((x - 7).pow(2) + (y - 7).pow(2)));
    let handle = |x, y| (11..23).contains(&x) && (5..11).contains(&y);
    let thorn = |x, y| (1..6).contains(&y) && (20..22).contains(&(x + y));
    let points = (0..SIZE[0]).flat_map(|x| (0..SIZE[1]).map(move |y| (x, y)));
    let skeleton = thin(points.filter(|&(x, y)| ring(x, y) || handle(x, y) || thorn(x, y)).collect());
    assert_stream("skeleton-ink.json", SIZE, |x, y| json!(u8::from(skeleton.contains(&(x, y)))));
}
