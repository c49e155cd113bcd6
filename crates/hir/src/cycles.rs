//! Finds where the cycles of a graph close.
//!
//! A cycle is reported at the edge that completes it in text order. Searching for a path at every edge would take
//! quadratic time, so two topological sorts first remove the nodes that cannot lie on a cycle. In a sound program that
//! leaves none.

use rustc_hash::{FxHashMap, FxHashSet};

/// An edge that completes a cycle.
pub(crate) struct Closing {
    /// Its index among the edges.
    pub edge: usize,
    /// The nodes from the edge's target round to its source.
    pub nodes: Vec<usize>,
}

/// Adds `edges` in order, and returns those that would close a cycle. Of several between two nodes, the first counts.
pub(crate) fn closing_edges(nodes: usize, edges: &[(usize, usize)]) -> Vec<Closing> {
    let suspect = may_be_on_cycle(nodes, edges);
    let mut added: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    let mut seen = FxHashSet::default();
    let mut closing = Vec::new();
    for (edge, &(from, to)) in edges.iter().enumerate() {
        if suspect[from] && suspect[to] && seen.insert((from, to)) {
            match path(&added, to, from) {
                Some(nodes) => closing.push(Closing { edge, nodes }),
                None => added.entry(from).or_default().push(to),
            }
        }
    }
    closing
}

/// Peels off the nodes that nothing leads to, then those that lead nowhere. A graph with no cycle vanishes.
fn may_be_on_cycle(nodes: usize, edges: &[(usize, usize)]) -> Vec<bool> {
    let mut remains = vec![true; nodes];
    for reversed in [false, true] {
        let mut incoming = vec![0_usize; nodes];
        let mut outgoing = vec![Vec::new(); nodes];
        for &(a, b) in edges.iter().filter(|&&(a, b)| remains[a] && remains[b]) {
            let (from, to) = if reversed { (b, a) } else { (a, b) };
            incoming[to] += 1;
            outgoing[from].push(to);
        }
        let mut free: Vec<usize> = (0..nodes).filter(|&node| incoming[node] == 0).collect();
        while let Some(node) = free.pop() {
            remains[node] = false;
            for &next in &outgoing[node] {
                incoming[next] -= 1;
                if incoming[next] == 0 {
                    free.push(next);
                }
            }
        }
    }
    remains
}

fn path(edges: &FxHashMap<usize, Vec<usize>>, start: usize, goal: usize) -> Option<Vec<usize>> {
    let mut came_from = FxHashMap::from_iter([(start, None)]);
    let mut pending = vec![start];
    while let Some(node) = pending.pop() {
        if node == goal {
            let mut nodes: Vec<usize> = std::iter::successors(Some(goal), |node| came_from[node]).collect();
            nodes.reverse();
            return Some(nodes);
        }
        for &next in edges.get(&node).into_iter().flatten() {
            came_from.entry(next).or_insert_with(|| {
                pending.push(next);
                Some(node)
            });
        }
    }
    None
}
