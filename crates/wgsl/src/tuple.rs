//! Several vectors as one WGSL value, which is how they pass into and out of a function.

use cgis_ir::{Base, Vector};

use crate::module::Module;
use crate::names::{self, Namer};

/// A list of vectors. It is a struct if there are several, the vector itself if there is one, and no value if none.
#[derive(Clone)]
pub(crate) struct Tuple {
    /// The WGSL type.
    pub(crate) ty: String,
    members: Vec<(String, Vector)>,
}

impl Module<'_> {
    /// The tuple of these vectors, each with its name in the source. If it needs a struct, that is called `name`.
    pub(crate) fn tuple(&mut self, name: &str, vectors: impl IntoIterator<Item = (String, Vector)>) -> Tuple {
        let mut namer = Namer::default();
        let members: Vec<(String, Vector)> = vectors.into_iter().map(|(name, ty)| (namer.name(&name), ty)).collect();
        let ty = match members[..] {
            [] => String::new(),
            [(_, only)] => names::vector(only),
            _ => {
                let lines = members.iter().map(|(member, ty)| format!("{member}: {},\n", names::vector(*ty)));
                self.globals.push_str(&format!("struct {name} {{\n{}}}\n\n", lines.collect::<String>()));
                name.to_owned()
            }
        };
        Tuple { ty, members }
    }
}

impl Tuple {
    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// What follows the parameters of a function that returns this.
    pub(crate) fn arrow(&self) -> String {
        if self.is_empty() { String::new() } else { format!(" -> {}", self.ty) }
    }

    /// The types of its vectors.
    pub(crate) fn types(&self) -> impl Iterator<Item = Vector> {
        self.members.iter().map(|(_, ty)| *ty)
    }

    /// The type of each of its components.
    pub(crate) fn bases(&self) -> impl Iterator<Item = Base> {
        self.types().flat_map(names::bases)
    }

    /// One vector of the named `value`.
    pub(crate) fn member(&self, value: &str, index: usize) -> String {
        if self.members.len() == 1 { value.to_owned() } else { format!("{value}.{}", self.members[index].0) }
    }

    /// All components of the named `value`, vector after vector.
    pub(crate) fn components(&self, value: &str) -> Vec<String> {
        let mut components = Vec::new();
        for (index, ty) in self.types().enumerate() {
            components.extend(names::components(&self.member(value, index), ty));
        }
        components
    }

    /// The value with these vectors.
    pub(crate) fn of_vectors(&self, vectors: &[String]) -> String {
        if self.members.len() > 1 { format!("{}({})", self.ty, vectors.join(", ")) } else { vectors.concat() }
    }

    /// The value with these components.
    pub(crate) fn of_components(&self, mut components: &[String]) -> String {
        let mut vectors = Vec::new();
        for ty in self.types() {
            let (own, rest) = components.split_at(ty.width.into());
            vectors.push(names::compose(ty, own));
            components = rest;
        }
        self.of_vectors(&vectors)
    }
}
