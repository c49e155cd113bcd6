//! Copies kernels and steps with other data in the place of their own.

use crate::{
    Binding, Domain, FoldTarget, Kernel, Launch, ScalarId, ScalarView, SizeId, StreamId, StreamView, View, Work,
};

/// What the sizes, scalars and streams of some steps stand for in the program.
#[derive(Clone)]
pub(super) struct Renaming {
    /// Each of these lacks an entry for what no step that runs can name.
    pub(super) sizes: Vec<Option<SizeId>>,
    pub(super) streams: Vec<Option<StreamView>>,
    pub(super) scalars: Vec<ScalarId>,
}

impl Renaming {
    fn size(&self, size: SizeId) -> SizeId {
        self.sizes[size.index()].expect("a size is worked out before its use")
    }

    pub(super) fn scalar(&self, scalar: ScalarId) -> ScalarId {
        self.scalars[scalar.index()]
    }

    fn scalar_view(&self, view: &ScalarView) -> ScalarView {
        View { global: self.scalar(view.global), fields: view.fields.clone() }
    }

    pub(super) fn stream(&self, view: &StreamView) -> StreamView {
        let mut outer = self.streams[view.global.index()].clone().expect("a stream is declared before its use");
        outer.fields.extend(&view.fields);
        outer
    }

    /// A stream that is known to be no field of another: a local one, or the operand of a product.
    pub(super) fn whole_stream(&self, stream: StreamId) -> StreamId {
        let view = self.stream(&stream.into());
        assert!(view.fields.is_empty(), "a field is given only for a parameter that can be one");
        view.global
    }

    pub(super) fn kernel(&self, kernel: &Kernel) -> Kernel {
        let work = match &kernel.work {
            Work::Map(launch) => Work::Map(self.launch(launch)),
            Work::Fold { elements, combine, target } => {
                let target = match target {
                    FoldTarget::Scalar(view) => FoldTarget::Scalar(self.scalar_view(view)),
                    FoldTarget::Blocks(view) => FoldTarget::Blocks(self.stream(view)),
                    FoldTarget::Prefixes(view, direction) => FoldTarget::Prefixes(self.stream(view), *direction),
                };
                Work::Fold { elements: self.launch(elements), combine: *combine, target }
            }
            &Work::Product { left, right, result } => {
                let [left, right, result] = [left, right, result].map(|stream| self.whole_stream(stream));
                Work::Product { left, right, result }
            }
            Work::Sort { keys, moved } => {
                Work::Sort { keys: self.stream(keys), moved: moved.iter().map(|view| self.stream(view)).collect() }
            }
        };
        Kernel { name: kernel.name.clone(), work, ..*kernel }
    }

    fn launch(&self, launch: &Launch) -> Launch {
        let mut domain = launch.domain.clone();
        match &mut domain {
            Domain::Shape(shape) => shape.iter_mut().for_each(|size| *size = self.size(*size)),
            Domain::Counters(counters) => {
                for counter in counters {
                    counter.bound = self.scalar(counter.bound);
                    if let Some(formula) = &mut counter.of_sizes {
                        formula.bindings = self.bindings(&formula.bindings);
                    }
                }
            }
        }
        Launch { function: launch.function, bindings: self.bindings(&launch.bindings), domain }
    }

    fn bindings(&self, bindings: &[Binding]) -> Vec<Binding> {
        let renamed = |binding: &Binding| match binding {
            Binding::Element(view) => Binding::Element(self.stream(view)),
            Binding::Scalar(view) => Binding::Scalar(self.scalar_view(view)),
            Binding::Size(size) => Binding::Size(self.size(*size)),
            Binding::Stream(view) => Binding::Stream(self.stream(view)),
        };
        bindings.iter().map(renamed).collect()
    }
}
