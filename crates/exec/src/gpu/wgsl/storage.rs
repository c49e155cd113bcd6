//! Loads and stores: where streams and scalars are, as a shader sees them.

use cgis_ir::{Base, Combine, ScalarView, StreamView, Type, Vector};

use super::names::{LETTERS, component, compose, plus, reinterpret};
use super::writer::{Helper, Writer, bare, emit};
use super::{Argument, MAX_POSITIONS, Resource};

impl Writer<'_> {
    /// The element of a stream at `index`, as it was before the launch. Words that are not in `mask` are zero.
    pub(super) fn load(&mut self, view: &StreamView, index: &str, mask: &[bool]) -> String {
        let ty = self.plan.program.element_type(view);
        let leaves = self.plan.layout.slots(view).iter().zip(ty.leaves()).map(|(slot, leaf)| {
            let storage = self.source(slot.buffer).filter(|_| mask[leaf.offset as usize])?.clone();
            Some(self.load_leaf(&storage, slot, index))
        });
        let leaves: Vec<_> = leaves.collect();
        self.assemble(ty, &mut leaves.into_iter())
    }

    /// Writes the words in `mask`, or all, of the named `value` to a stream's element at `index`.
    pub(super) fn store(&mut self, view: &StreamView, index: &str, value: &str, mask: Option<&[bool]>) {
        self.update(view, index, value, mask, None);
    }

    fn update(&mut self, view: &StreamView, index: &str, value: &str, mask: Option<&[bool]>, combine: Option<Combine>) {
        let ty = self.plan.program.element_type(view);
        for (slot, leaf) in self.plan.layout.slots(view).iter().zip(ty.leaves()) {
            if mask.is_some_and(|mask| !mask[leaf.offset as usize]) {
                continue;
            }
            let storage = self.storages[&Resource::Buffer(slot.buffer)].clone();
            let value = self.field(value, ty, &leaf.path);
            self.at(&storage, index, |w, spot| {
                if storage.cell.width > 1 {
                    return emit!(w, "{} = {};", spot.entry(0), reinterpret(&value, slot.ty, storage.cell.base));
                }
                for (c, &offset) in slot.offsets.iter().enumerate() {
                    let (entry, value) = (spot.entry(offset), component(&value, slot.ty, c));
                    let word = reinterpret(&value, slot.ty.base.times(1), storage.cell.base);
                    match combine {
                        Some(combine) => w.combine(&entry, storage.cell, &value, slot.ty.base, combine),
                        None if storage.atomic => emit!(w, "atomicStore(&{entry}, {word});"),
                        None => emit!(w, "{entry} = {word};"),
                    }
                }
            });
        }
    }

    /// Joins `value` with an atomic `entry`, by compare-and-exchange where WGSL has no operation for it.
    fn combine(&mut self, entry: &str, cell: Vector, value: &str, base: Base, combine: Combine) {
        let (old, result) = (self.temporary(), self.temporary());
        let current = reinterpret(&old, cell, base);
        let (operation, joined) = match combine {
            Combine::Add => ("atomicAdd", format!("{current} + {value}")),
            Combine::Min => ("atomicMin", format!("min({current}, {value})")),
            Combine::Max => ("atomicMax", format!("max({current}, {value})")),
        };
        if base == cell.base {
            return emit!(self, "{operation}(&{entry}, {value});");
        }
        self.has_loops = true;
        emit!(self, "var {old} = atomicLoad(&{entry});\nloop {{");
        let new = self.hold(&reinterpret(&joined, base.times(1), cell.base));
        emit!(self, "if {new} == {old} {{\nbreak;\n}}");
        emit!(self, "let {result} = atomicCompareExchangeWeak(&{entry}, {old}, {new});");
        emit!(self, "if {result}.exchanged {{\nbreak;\n}}\n{old} = {result}.old_value;\n}}");
    }

    /// A stream's sizes.
    pub(super) fn extents(&mut self, view: &StreamView) -> Vec<String> {
        self.plan.program.streams[view.global].shape.iter().map(|&size| self.size(size)).collect()
    }

    /// The element of a stream at `positions`, each clamped.
    pub(super) fn lookup(&mut self, view: &StreamView, positions: &[String]) -> String {
        let stem = format!("{} at", self.plan.program.stream_name(view));
        let name = self.helper(Helper::Lookup(view.clone()), &stem, |w, name| {
            let (ty, extents) = (w.ty(w.plan.program.element_type(view)), w.extents(view));
            let clamped = LETTERS.iter().zip(&extents).map(|(axis, size)| format!("clamp({axis}, 0, {size} - 1)"));
            emit!(w, "fn {name}({}) -> {ty} {{", axes(extents.len()));
            emit!(w, "let i = {};", linear(&clamped.collect::<Vec<_>>(), &extents));
            let mask = w.plan.layout.slots(view).iter().flat_map(|slot| {
                let fetched =
                    w.task.buffers.iter().find(|used| used.buffer == slot.buffer).map_or(0, |used| used.fetched);
                slot.offsets.iter().map(move |offset| fetched >> offset & 1 == 1)
            });
            let value = w.load(view, "i", &mask.collect::<Vec<_>>());
            emit!(w, "return {value};\n}}");
        });
        format!("{name}({})", positions.iter().map(|position| bare(position)).collect::<Vec<_>>().join(", "))
    }

    /// The element of a stream at `offsets` from the current position.
    ///
    /// Each coordinate is a function of the sum of position and offset, so the driver sees which gathers agree.
    pub(super) fn gather(&mut self, view: &StreamView, offsets: &[i32], wrap: bool) -> String {
        let sizes = self.values(&self.plan.program.streams[view.global].shape);
        let axes = LETTERS.iter().zip(offsets).zip(sizes).map(|((axis, &offset), size)| {
            let (at, offset, size) = (format!("position.{axis}"), i64::from(offset), i64::from(size));
            let offset = if wrap { offset % size } else { offset.clamp(-size, size) };
            let overflows = size + offset > MAX_POSITIONS.into();
            if wrap {
                format!("{}({}, {size})", self.wrap(), plus(&at, if overflows { offset - size } else { offset }))
            } else {
                plus(&if overflows { format!("min({at}, {})", size - 1 - offset) } else { at }, offset)
            }
        });
        let positions: Vec<String> = axes.collect();
        self.lookup(view, &positions)
    }

    /// The function that brings a coordinate into a size, from at most that far outside.
    fn wrap(&mut self) -> String {
        self.helper(Helper::Wrap, "wrap", |w, name| {
            emit!(w, "fn {name}(at: i32, size: i32) -> i32 {{");
            emit!(w, "return at + select(0, size, (at < 0)) - select(0, size, at >= size);\n}}");
        })
    }

    /// Emits a writeback.
    pub(super) fn scatter(&mut self, view: &StreamView, positions: &[String], value: &str, combine: Option<Combine>) {
        let stem = format!("{} write", self.plan.program.stream_name(view));
        let name = self.helper(Helper::Store(view.clone(), combine), &stem, |w, name| {
            let (ty, extents) = (w.ty(w.plan.program.element_type(view)), w.extents(view));
            let inside = LETTERS.iter().zip(&extents).map(|(axis, size)| format!("(u32({axis}) < u32({size}))"));
            emit!(w, "fn {name}({}, value: {ty}) {{", axes(extents.len()));
            emit!(w, "if {} {{", inside.collect::<Vec<_>>().join(" & "));
            emit!(w, "let i = {};", linear(&LETTERS.map(String::from), &extents));
            w.update(view, "i", "value", None, combine);
            emit!(w, "}}\n}}");
        });
        emit!(self, "{name}({}, {value});", positions.join(", "));
    }

    fn bind_scalars(&mut self) {
        self.bind(Resource::Scalars, !self.task.stored.is_empty(), "scalars", "u32");
    }

    /// A value of type `ty` whose word `n` is the `u32` `word(n)`.
    pub(super) fn unpack(&mut self, ty: &Type, word: impl Fn(u32) -> String) -> String {
        let mut leaves = ty.leaves().into_iter().map(|leaf| {
            let words =
                (0..leaf.ty.width.into()).map(|c| reinterpret(&word(leaf.offset + c), Vector::UINT, leaf.ty.base));
            Some(compose(leaf.ty, &words.collect::<Vec<_>>()))
        });
        self.assemble(ty, &mut leaves)
    }

    /// Assigns word `n` of the named `value` to the `u32` `word(n)`, if there is one.
    pub(super) fn pack(&mut self, ty: &Type, value: &str, word: impl Fn(u32) -> Option<String>) {
        for leaf in ty.leaves() {
            let value = self.field(value, ty, &leaf.path);
            for (c, place) in (0..leaf.ty.width).filter_map(|c| Some((c, word(leaf.offset + u32::from(c))?))) {
                let part = component(&value, leaf.ty, c.into());
                emit!(self, "{place} = {};", reinterpret(&part, leaf.ty.base.times(1), Base::Uint));
            }
        }
    }

    /// A scalar's value. Words that are not in `mask` may be zero.
    pub(super) fn load_scalar(&mut self, view: &ScalarView, mask: &[bool]) -> String {
        let (ty, start) = (self.plan.program.scalar_type(view), self.plan.scalar_words(view).start);
        if self.plan.is_resident(view) && mask.contains(&true) {
            self.bind_scalars();
            return self.unpack(ty, |word| format!("scalars[{}]", start + word as usize));
        }
        let name = self.plan.program.scalar_name(view);
        let leaves = ty.leaves().into_iter().map(|leaf| {
            let stored = if leaf.ty.base == Base::Bool { Base::Uint } else { leaf.ty.base };
            let name = ty.path_name(&name, &leaf.path);
            let words = (0..usize::from(leaf.ty.width)).map(|c| {
                let word = Argument::Scalar(start + leaf.offset as usize + c);
                let word = self.arg(word, stored, |namer| namer.name(&component(&name, leaf.ty, c)));
                reinterpret(&word, stored.times(1), leaf.ty.base)
            });
            mask[leaf.offset as usize].then(|| compose(leaf.ty, &words.collect::<Vec<_>>()))
        });
        let leaves: Vec<_> = leaves.collect();
        self.assemble(ty, &mut leaves.into_iter())
    }

    /// Writes the words in `mask`, or all, of the named `value` to a scalar.
    pub(super) fn store_scalar(&mut self, view: &ScalarView, value: &str, mask: Option<&[bool]>) {
        self.bind_scalars();
        let start = self.plan.scalar_words(view).start;
        self.pack(self.plan.program.scalar_type(view), value, |word| {
            mask.is_none_or(|mask| mask[word as usize]).then(|| format!("scalars[{}]", start + word as usize))
        });
    }
}

/// The parameters for a position of so many dimensions.
fn axes(dimensions: usize) -> String {
    LETTERS[..dimensions].iter().map(|axis| format!("{axis}: i32")).collect::<Vec<_>>().join(", ")
}

/// The index of a position in storage order. No coordinate needs parentheses.
pub(super) fn linear(position: &[String], extents: &[String]) -> String {
    match (position, extents) {
        ([x, y, z, ..], [width, height, _]) => format!("({z} * {height} + {y}) * {width} + {x}"),
        ([x, y, ..], [width, _]) => format!("{y} * {width} + {x}"),
        _ => position[0].clone(),
    }
}

/// The position of the element with the named `index`.
pub(super) fn coordinates(index: &str, extents: &[String]) -> Vec<String> {
    let mut rest = index.to_owned();
    let axes = extents.iter().enumerate().map(|(axis, extent)| {
        let coordinate = if axis + 1 == extents.len() { rest.clone() } else { format!("{rest} % {extent}") };
        rest = format!("{rest} / {extent}");
        coordinate
    });
    axes.collect()
}
