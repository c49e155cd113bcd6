//! The packer against a search through all partitions, with the rules written out a second time.

use cgis_ir::Program;
use fastrand::Rng;

use super::super::exact::solve;
use super::super::problem::{Problem, Score};
use super::super::search::Budget;
use super::{pack, program};
use crate::Profile;

/// One leaf of a generated program.
#[derive(Clone, Copy)]
struct Leaf {
    stream: usize,
    size: usize,
    width: usize,
    integer: bool,
    is_extern: bool,
    letters: u8,
    grouped: bool,
}

/// A generated program.
struct Case {
    leaves: Vec<Leaf>,
    /// By kernel and leaf, the flow of the parameter that it is passed to, or nothing.
    kernels: Vec<Vec<&'static str>>,
}

impl Case {
    fn new(rng: &mut Rng, count: usize) -> Self {
        let (mut leaves, sizes, mut group) = (Vec::new(), rng.usize(1..=3), 0);
        while leaves.len() < count {
            let (stream, size, is_extern) = (leaves.len(), rng.usize(..sizes), rng.u8(..4) == 0);
            let fields = if rng.u8(..5) == 0 { 2 } else { 1 };
            for _ in 0..fields {
                let width = [1, 1, 1, 1, 2, 2, 3][rng.usize(..7)];
                let letters =
                    if fields == 1 && rng.u8(..4) == 0 { ((1 << width) - 1) << rng.usize(..=4 - width) } else { 0 };
                let grouped = letters != 0 && size == 0 && letters & group == 0 && rng.bool();
                group |= if grouped { letters } else { 0 };
                leaves.push(Leaf { stream, size, width, integer: rng.u8(..5) == 0, is_extern, letters, grouped });
            }
        }
        let kernels = (0..rng.usize(1..=6)).map(|_| {
            let idle = rng.usize(..8);
            leaves.iter().map(|_| *["in", "out", "out", "inout"].get(rng.usize(..4 + idle)).unwrap_or(&"")).collect()
        });
        Self { kernels: kernels.collect(), leaves }
    }

    /// Its kernels take whole streams, so that no sizes are tied.
    fn program(&self) -> Program {
        let ty =
            |leaf: &Leaf| format!("{}{}", if leaf.integer { "int" } else { "float" }, ["", "2", "3"][leaf.width - 1]);
        let (mut interface, mut code, mut control, mut paths) = (String::new(), String::new(), String::new(), vec![]);
        for leaves in self.leaves.chunk_by(|a, b| a.stream == b.stream) {
            let Leaf { stream, size, is_extern, letters, grouped, .. } = leaves[0];
            let (mut element, mut packing) = (ty(&leaves[0]), String::new());
            if let [first, second] = leaves {
                element = format!("t{stream}");
                interface += &format!("struct {{ {} a; {} b; }} {element};", ty(first), ty(second));
                paths.extend([format!("s{stream}.a"), format!("s{stream}.b")]);
            } else {
                paths.push(format!("s{stream}"));
            }
            if letters != 0 {
                packing = format!(": {} {}", if grouped { "packing(1)" } else { "" }, cgis_ir::Channels(letters));
            }
            let access = if is_extern { "extern inout" } else { "intern" };
            interface += &format!("{access} {element} s{stream}<N{size}> {packing};");
        }
        for (number, flows) in self.kernels.iter().enumerate() {
            let used = || (0..flows.len()).filter(|&at| !flows[at].is_empty());
            let params: Vec<_> = used().map(|at| format!("{} {} p{at}<_>", flows[at], ty(&self.leaves[at]))).collect();
            let body: String = used()
                .filter(|&at| flows[at] != "out")
                .map(|at| format!("{} v{at} = p{at}[0];", ty(&self.leaves[at])))
                .collect();
            code += &format!("procedure k{number}({}) {{ {body} }}", params.join(","));
            control +=
                &format!("forall (e in s0) k{number}({});", used().map(|at| &*paths[at]).collect::<Vec<_>>().join(","));
        }
        program(&interface, &code, &control)
    }

    fn may_share(&self, block: &[usize], leaf: usize, profile: Profile) -> bool {
        let (new, mut old) = (self.leaves[leaf], block.iter().map(|&at| self.leaves[at]));
        old.clone().map(|it| it.width).sum::<usize>() + new.width <= 4
            && old.all(|it| {
                let types = it.integer == new.integer || profile != Profile::G80 || new.grouped;
                types && (it.size, it.grouped, it.letters & new.letters) == (new.size, new.grouped, 0)
            })
    }

    fn score(&self, blocks: &[Vec<usize>], profile: Profile) -> Score {
        let (mut violations, mut worst, mut sum) = (0, 0, 0);
        for flows in &self.kernels {
            let (mut outputs, mut badness) = (0, 0);
            for block in blocks {
                let written = block.iter().filter(|&&at| flows[at].ends_with("out")).count();
                let lends =
                    self.leaves[block[0]].grouped && block.iter().map(|&at| self.leaves[at].width).sum::<usize>() < 4;
                let read = block.iter().any(|&at| flows[at].starts_with("in"))
                    || written > 0 && (written < block.len() || lends);
                outputs += u32::from(written > 0);
                badness += if read && written > 0 { 52 } else { u64::from(read || written > 0) };
            }
            violations += u64::from(outputs > profile.outputs().unwrap());
            (worst, sum) = (worst.max(badness), sum + badness);
        }
        let is_alone = |leaf: &Leaf| {
            let own: Vec<_> = (0..self.leaves.len()).filter(|&at| self.leaves[at].stream == leaf.stream).collect();
            blocks.contains(&own)
        };
        let omega: usize = self.leaves.iter().filter(|it| it.is_extern && !is_alone(it)).map(|it| it.width).sum();
        [violations, 1000 * omega as u64 + worst, sum, blocks.len() as u64]
    }

    /// The best score of all partitions that start with `blocks`.
    fn best(&self, blocks: &mut Vec<Vec<usize>>, leaf: usize, profile: Profile) -> Score {
        let Some(next) = self.leaves.get(leaf) else { return self.score(blocks, profile) };
        let mut best = [u64::MAX; 4];
        for at in 0..blocks.len() {
            if self.may_share(&blocks[at], leaf, profile) {
                blocks[at].push(leaf);
                best = best.min(self.best(blocks, leaf + 1, profile));
                blocks[at].pop();
            }
        }
        if !(next.grouped && self.leaves[..leaf].iter().any(|earlier| earlier.grouped)) {
            blocks.push(vec![leaf]);
            best = best.min(self.best(blocks, leaf + 1, profile));
            blocks.pop();
        }
        best
    }
}

#[test]
fn no_partition_is_better() {
    for seed in 0..120 {
        let case = Case::new(&mut Rng::with_seed(seed), 3 + seed as usize % 7);
        let program = case.program();
        for profile in [Profile::Nv30, Profile::Nv40, Profile::G80] {
            let (best, packed) = (case.best(&mut Vec::new(), 0, profile), pack(&program, profile, &|| false).unwrap());
            let sum = packed.kernels.iter().map(|kernel| u64::from(kernel.badness)).sum();
            let found = [packed.violations() as u64, packed.badness(), sum, packed.textures.len() as u64];
            assert_eq!((found, packed.optimal), (best, true), "seed {seed} on {profile}");
            for texture in &packed.textures {
                let width: u8 = texture.leaves.iter().map(|placed| placed.ty.width).sum();
                assert_eq!(texture.free().iter().count(), usize::from(4 - width), "seed {seed} on {profile}");
            }

            // Without the local search's head start.
            let problem = Problem::new(&program, profile).unwrap();
            let (base, budget) = (problem.total(&problem.settled), &mut Budget::new(u64::MAX, &problem, &|| false));
            let blocks = solve(&problem, &problem.open, &base, [u64::MAX; 4], budget).0.unwrap();
            let mut blocks = [problem.settled.clone(), blocks].concat();
            blocks.iter_mut().for_each(|block| block.sort_unstable());
            assert_eq!(case.score(&blocks, profile), best, "seed {seed} on {profile}");
        }
    }
}

#[test]
fn sixteen_leaves_of_one_size_are_packed_exactly_and_repeatably() {
    for seed in 0..3 {
        let mut case = Case::new(&mut Rng::with_seed(seed), 16);
        case.leaves.iter_mut().for_each(|leaf| *leaf = Leaf { size: 0, width: 1, letters: 0, grouped: false, ..*leaf });
        let [first, second] = [(); 2].map(|()| pack(&case.program(), Profile::Nv40, &|| false).unwrap());
        assert!(first.optimal && first == second, "seed {seed}");
    }
}
