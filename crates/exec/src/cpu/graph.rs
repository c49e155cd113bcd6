//! A kernel as a graph of operations on single words, which is simplified while it is built.
//!
//! All operations are pure and cannot fail, so they may run in lanes that do not need them. Such lanes hold garbage,
//! which a later `Select` drops. Only loops, writebacks and probes look at masks for their meaning; a region is there
//! to save work.

use cgis_ir::{Arena, Base, BinaryOp, Branching, FunctionId, Id, StmtId, UnaryOp, scalar};
use rustc_hash::FxHashMap;

use super::code::{Op, Origin};

pub(super) type Value = Id<Node>;

/// One operation, and the value that it gives.
pub(super) struct Node {
    pub(super) op: Op,
    pub(super) args: Vec<Value>,
    pub(super) origin: Origin,
    /// How many blocks are around its own, and that block's number.
    block: (usize, usize),
}

/// One entry of a block.
pub(super) enum Item {
    /// A value, a writeback or a probe.
    Node(Value),
    /// Needed only in lanes where both masks are true.
    Region {
        masks: [Value; 2],
        body: Vec<Item>,
        branching: Branching,
    },
    Loop(Loop),
}

/// Repeats `head`, then `body`, while some lane has both masks true after `head`.
pub(super) struct Loop {
    /// The last says whether a lane goes on.
    pub(super) carried: Vec<Carried>,
    pub(super) head: Vec<Item>,
    /// That around the loop, and whether a lane is still in it.
    pub(super) masks: [Value; 2],
    pub(super) body: Vec<Item>,
    /// Whether it surely ends, so that it can go if nothing needs its results.
    pub(super) ends: bool,
    pub(super) origin: Origin,
}

/// A value that each round of a loop hands to the next.
pub(super) struct Carried {
    pub(super) value: Value,
    pub(super) first: Value,
    pub(super) next: Value,
}

struct Block {
    number: usize,
    is_loop: bool,
    items: Vec<Item>,
}

/// A graph that is being built.
pub(super) struct Graph {
    pub(super) nodes: Arena<Node>,
    /// The statement that new nodes come from.
    pub(super) stmt: Option<(FunctionId, StmtId)>,
    /// The first holds what is the same for all elements, and the second is the kernel's body.
    open: Vec<Block>,
    opened: usize,
    known: FxHashMap<(Op, Vec<Value>), Value>,
}

impl Graph {
    pub(super) fn new() -> Self {
        let mut graph =
            Self { nodes: Arena::default(), stmt: None, open: Vec::new(), opened: 0, known: FxHashMap::default() };
        graph.open(false);
        graph.open(false);
        graph
    }

    /// Starts a block, for a region or a loop.
    pub(super) fn open(&mut self, is_loop: bool) {
        self.opened += 1;
        self.open.push(Block { number: self.opened, is_loop, items: Vec::new() });
    }

    /// Takes what the innermost block has so far, and leaves it open.
    pub(super) fn take(&mut self) -> Vec<Item> {
        self.open.last_mut().map(|block| std::mem::take(&mut block.items)).unwrap_or_default()
    }

    /// Ends the innermost block.
    pub(super) fn close(&mut self) -> Vec<Item> {
        self.open.pop().map(|block| block.items).unwrap_or_default()
    }

    /// Adds a region or a loop to the innermost block.
    pub(super) fn add(&mut self, item: Item) {
        let innermost = self.open.len() - 1;
        self.open[innermost].items.push(item);
    }

    /// Adds a node just here, however like another it is.
    pub(super) fn pinned(&mut self, op: Op, args: &[Value]) -> Value {
        self.place(op, args, self.open.len() - 1)
    }

    fn place(&mut self, op: Op, args: &[Value], depth: usize) -> Value {
        let (block, origin) = (&mut self.open[depth], Origin { stmt: self.stmt, variable: None });
        let value = self.nodes.push(Node { op, args: args.to_vec(), origin, block: (depth, block.number) });
        block.items.push(Item::Node(value));
        value
    }

    /// Whether `value` is computed directly in the innermost block.
    pub(super) fn is_local(&self, value: Value) -> bool {
        self.open.last().is_some_and(|block| block.number == self.nodes[value].block.1)
    }

    /// The value of an operation: an equal one if that is at hand, else a new one outside all loops that it can leave.
    pub(super) fn node(&mut self, op: Op, args: &[Value]) -> Value {
        let key = (op, args.to_vec());
        let at_hand = |value: &&Value| {
            let (depth, number) = self.nodes[**value].block;
            self.open.get(depth).is_some_and(|block| block.number == number)
        };
        if let Some(&value) = self.known.get(&key).filter(at_hand) {
            return value;
        }
        let innermost = self.open.len() - 1;
        let depth = match (op, args.iter().map(|&arg| self.nodes[arg].block.0).max().unwrap_or(0)) {
            (Op::Input(_) | Op::Valid | Op::Position(_) | Op::Load { .. }, _) => 1,
            (_, 0) => 0,
            (_, needed) => (needed..innermost).find(|&depth| self.open[depth + 1].is_loop).unwrap_or(innermost),
        };
        let value = self.place(op, args, depth);
        self.known.insert(key, value);
        value
    }

    pub(super) fn constant(&mut self, word: u32) -> Value {
        self.node(Op::Constant(word), &[])
    }

    /// The word that `value` always is.
    pub(super) fn known(&self, value: Value) -> Option<u32> {
        if let Op::Constant(word) = self.nodes[value].op { Some(word) } else { None }
    }

    pub(super) fn convert(&mut self, from: Base, to: Base, a: Value) -> Value {
        match self.known(a) {
            _ if from.is_integer() && to.is_integer() => a,
            Some(word) => self.constant(scalar::convert(from, to, word)),
            None => self.node(Op::Convert(from, to), &[a]),
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, base: Base, a: Value) -> Value {
        match self.known(a) {
            Some(word) => self.constant(scalar::unary(op, base, word)),
            None if op == UnaryOp::Not && self.nodes[a].op == Op::Unary(op, base) => self.nodes[a].args[0],
            None => self.node(Op::Unary(op, base), &[a]),
        }
    }

    pub(super) fn not(&mut self, a: Value) -> Value {
        self.unary(UnaryOp::Not, Base::Bool, a)
    }

    pub(super) fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(BinaryOp::And, Base::Bool, a, b)
    }

    /// An operation on two components. Floats are never regrouped, so their results are those of `scalar`.
    pub(super) fn binary(&mut self, op: BinaryOp, base: Base, a: Value, b: Value) -> Value {
        use BinaryOp::*;
        match (self.known(a), self.known(b)) {
            (Some(a), Some(b)) => return self.constant(scalar::binary(op, base, a, b)),
            _ if base == Base::Float => {}
            (Some(_), None) if matches!(op, Add | Multiply | And | Or | Xor) => return self.binary(op, base, b, a),
            (None, Some(word)) => {
                if let Some(simpler) = self.with_constant(op, base, a, word) {
                    return simpler;
                }
            }
            _ => {}
        }
        self.node(Op::Binary(op, base), &[a, b])
    }

    /// A cheaper form of an integer or `bool` operation with a constant on its right.
    fn with_constant(&mut self, op: BinaryOp, base: Base, a: Value, word: u32) -> Option<Value> {
        use BinaryOp::*;
        let with = |this: &mut Self, op, base, a, word| {
            let constant = this.constant(word);
            this.binary(op, base, a, constant)
        };
        Some(match (op, word) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | RotateLeft | RotateRight, 0)
            | (Multiply | Divide, 1) => a,
            (And, 1) if base == Base::Bool => a,
            (Or, 1) if base == Base::Bool => self.constant(1),
            (Multiply | And, 0) | (Remainder, 1) => self.constant(0),
            // Processors have no vector division for integers.
            (Divide | Remainder, 2..=0x4000_0000) if word.is_power_of_two() => {
                let shift = word.trailing_zeros();
                let mut towards_zero = a;
                if base == Base::Int {
                    let sign = with(self, ShiftRight, base, a, 31);
                    let bias = with(self, And, base, sign, word - 1);
                    towards_zero = self.binary(Add, base, a, bias);
                }
                if op == Divide {
                    with(self, ShiftRight, base, towards_zero, shift)
                } else {
                    let multiple = with(self, And, base, towards_zero, word.wrapping_neg());
                    self.binary(Subtract, base, a, multiple)
                }
            }
            _ => return None,
        })
    }

    pub(super) fn select(&mut self, condition: Value, accept: Value, reject: Value) -> Value {
        match (self.known(condition), self.known(accept), self.known(reject)) {
            _ if accept == reject => accept,
            (Some(0), ..) => reject,
            (Some(_), ..) => accept,
            (_, Some(1), Some(0)) => condition,
            _ => self.node(Op::Select, &[condition, accept, reject]),
        }
    }
}
