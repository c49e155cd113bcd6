//! Turns a graph into a list of instructions: drops what is dead, and finds what is alike in all lanes.

use cgis_ir::{Arena, BinaryOp, Branching, UnaryOp};
use rustc_hash::FxHashMap;

use super::code::{Code, Op, Origin};
use super::graph::{Graph, Item, Loop, Node, Value};
use super::registers::{self, Step};

/// A region with no more instructions than this costs less to run for all lanes than to skip.
const CHEAP_REGION: usize = 6;

/// The code that computes `outputs`.
pub(super) fn schedule(mut graph: Graph, outputs: &[Value]) -> Code {
    let spread: Vec<Value> = outputs.iter().map(|&output| graph.pinned(Op::Copy, &[output])).collect();
    let (body, prologue) = (graph.close(), graph.close());
    let facts = Facts::new(&graph.nodes, &body, outputs);
    let mut list = List { facts: &facts, steps: Vec::new() };
    list.items(&prologue);
    let start = list.steps.len();
    list.items(&body);
    // The caller reads every lane of an output, so a uniform one is copied into a full register.
    let outputs = outputs.iter().zip(spread).map(|(&output, spread)| {
        if facts.varies[output.index()] {
            return facts.home(output);
        }
        list.push(Op::Copy, Some(spread), &[output], Origin::default());
        spread
    });
    let outputs: Vec<Value> = outputs.collect();
    registers::allocate(list.steps, start, &outputs, &facts.varies)
}

/// What is known of each value.
struct Facts<'a> {
    nodes: &'a Arena<Node>,
    /// For each carried value: its first and next value, and its loop's mask.
    carried: FxHashMap<Value, [Value; 3]>,
    live: Vec<bool>,
    /// Whether a carried value is used after its loop, so that a lane that has left must keep it.
    kept: Vec<bool>,
    varies: Vec<bool>,
}

impl<'a> Facts<'a> {
    fn new(nodes: &'a Arena<Node>, body: &[Item], outputs: &[Value]) -> Self {
        let flags = vec![false; nodes.len()];
        let mut facts =
            Self { nodes, carried: FxHashMap::default(), live: flags.clone(), kept: flags.clone(), varies: flags };
        body.iter().for_each(|item| facts.note_loops(item));
        facts.mark(outputs);
        let mut before = Vec::new();
        while before != facts.live {
            before.clone_from(&facts.live);
            facts.mark_items(body.iter());
        }
        facts.find_varying();
        facts
    }

    fn note_loops(&mut self, item: &Item) {
        match item {
            Item::Node(_) => {}
            Item::Region { body, .. } => body.iter().for_each(|item| self.note_loops(item)),
            Item::Loop(Loop { carried, head, masks, body, .. }) => {
                self.carried.extend(carried.iter().map(|it| (it.value, [it.first, it.next, masks[1]])));
                head.iter().chain(body).for_each(|item| self.note_loops(item));
            }
        }
    }

    fn mark(&mut self, roots: &[Value]) {
        let mut pending = roots.to_vec();
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut self.live[value.index()], true) {
                let node = &self.nodes[value];
                if node.op == Op::Final {
                    self.kept[node.args[0].index()] = true;
                }
                pending.extend(node.args.iter().chain(self.carried.get(&value).into_iter().flatten()));
            }
        }
    }

    /// Marks writebacks, probes, and the masks of the blocks that have something to do. Returns whether any item has.
    fn mark_items<'b>(&mut self, items: impl DoubleEndedIterator<Item = &'b Item>) -> bool {
        let mut any = false;
        for item in items.rev() {
            let (busy, roots) = match item {
                Item::Node(value) => {
                    (self.live[value.index()] || self.nodes[*value].op.is_effect(), std::slice::from_ref(value))
                }
                Item::Region { masks, body, branching } => {
                    let busy = self.mark_items(body.iter());
                    any |= busy;
                    (busy && self.is_worth_skipping(body, *branching), &masks[..])
                }
                Item::Loop(it) => (self.mark_items(it.head.iter().chain(&it.body)) || !it.ends, &it.masks[..]),
            };
            if busy {
                self.mark(roots);
            }
            any |= busy;
        }
        any
    }

    fn is_worth_skipping(&self, body: &[Item], branching: Branching) -> bool {
        match branching {
            Branching::Free => self.cost(body, CHEAP_REGION) > CHEAP_REGION,
            hinted => hinted == Branching::Jump && self.cost(body, 0) > 0,
        }
    }

    /// Roughly the instructions of `items`; the count stops once it is past `enough`.
    fn cost(&self, items: &[Item], enough: usize) -> usize {
        let mut sum = 0;
        for item in items {
            sum += match item {
                Item::Node(value) if !self.live[value.index()] => 0,
                Item::Node(value) => match self.nodes[*value].op {
                    Op::Select | Op::Copy => 1,
                    Op::Binary(op, _) if !matches!(op, BinaryOp::Divide | BinaryOp::Remainder) => 1,
                    Op::Unary(UnaryOp::Not | UnaryOp::Negate | UnaryOp::Abs, _) => 1,
                    _ => CHEAP_REGION + 1,
                },
                Item::Region { body, .. } => self.cost(body, enough - sum),
                Item::Loop(it) => usize::from(self.is_needed(it)) * (CHEAP_REGION + 1),
            };
            if sum > enough {
                break;
            }
        }
        sum
    }

    /// Whether a loop is in the code. Even one whose condition is never true gives its carried values their registers.
    fn is_needed(&self, repeated: &Loop) -> bool {
        repeated.carried.iter().any(|it| self.live[it.value.index()]) || !repeated.ends
    }

    fn find_varying(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (value, node) in self.nodes.iter() {
                let any = |values: &[Value]| values.iter().any(|value| self.varies[value.index()]);
                let varies = match (node.op, self.carried.get(&value)) {
                    (Op::Input(_) | Op::Valid | Op::Position(_) | Op::Load { .. } | Op::Copy, _) => true,
                    (_, Some(sources)) => any(&sources[..if self.kept[value.index()] { 3 } else { 2 }]),
                    _ => any(&node.args),
                };
                changed |= varies && !std::mem::replace(&mut self.varies[value.index()], true);
            }
        }
    }

    /// The value whose register holds `value`.
    fn home(&self, value: Value) -> Value {
        let node = &self.nodes[value];
        if node.op == Op::Final { node.args[0] } else { value }
    }
}

/// The instructions so far, with values for registers.
struct List<'a> {
    facts: &'a Facts<'a>,
    steps: Vec<Step>,
}

impl List<'_> {
    fn push(&mut self, op: Op, result: Option<Value>, args: &[Value], origin: Origin) -> usize {
        self.steps.push(Step { op, result, args: args.iter().map(|&arg| self.facts.home(arg)).collect(), origin });
        self.steps.len() - 1
    }

    fn items(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Node(value) => {
                    let Node { op, args, origin, .. } = &self.facts.nodes[*value];
                    if self.facts.live[value.index()] && !matches!(op, Op::Carried | Op::Final) {
                        self.push(*op, (!op.is_effect()).then_some(*value), args, *origin);
                    }
                }
                Item::Region { masks, body, branching } if self.facts.is_worth_skipping(body, *branching) => {
                    self.push(Op::Enter, None, &[], Origin::default());
                    let narrow = self.push(Op::Narrow(0), None, masks, Origin::default());
                    self.items(body);
                    self.leave(narrow);
                }
                Item::Region { body, .. } => self.items(body),
                Item::Loop(repeated) if self.facts.is_needed(repeated) => self.repeat(repeated),
                Item::Loop(_) => {}
            }
        }
    }

    fn leave(&mut self, narrow: usize) {
        self.steps[narrow].op = Op::Narrow(self.push(Op::Leave, None, &[], Origin::default()) as u32);
    }

    fn repeat(&mut self, repeated: &Loop) {
        let Loop { masks, origin, .. } = *repeated;
        let facts = self.facts;
        let carried = || repeated.carried.iter().filter(|it| facts.live[it.value.index()]);
        carried().for_each(|it| _ = self.push(Op::Copy, Some(it.value), &[it.first], facts.nodes[it.value].origin));
        let start = self.push(Op::Enter, None, &[], origin) + 1;
        self.items(&repeated.head);
        let narrow = self.push(Op::Narrow(0), None, &masks, origin);
        self.items(&repeated.body);
        for it in carried().filter(|it| it.next != it.value) {
            let origin = facts.nodes[it.value].origin;
            // If all lanes leave together, none has to keep its value. But the head runs once more than the body, and
            // a copy would let it compute straight into the carried value.
            let is_from_head = || repeated.head.iter().any(|item| matches!(item, Item::Node(made) if *made == it.next));
            if facts.kept[it.value.index()] && (facts.varies[masks[1].index()] || is_from_head()) {
                self.push(Op::Select, Some(it.value), &[masks[1], it.next, it.value], origin);
            } else {
                self.push(Op::Copy, Some(it.value), &[it.next], origin);
            }
        }
        self.push(Op::Repeat(start as u32), None, &[], origin);
        self.leave(narrow);
    }
}
