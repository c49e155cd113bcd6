//! Questions about the sizes, scalars and streams that a run can set or read.

use cgis_ir::{Access, Codec, FieldPath, Flow, Format, Program, SizeId, Span, Target, Type, Vector, View};

use crate::wording::{listed, nearest};

/// The target's path as the source spells it.
pub fn name(program: &Program, target: &Target) -> String {
    match target {
        Target::Size(size) => program.sizes[*size].name.to_string(),
        Target::Scalar(view) => program.scalar_name(view),
        Target::Stream(view) => program.stream_name(view),
    }
}

/// The type of its value, or of each of its elements.
pub fn ty<'a>(program: &'a Program, target: &Target) -> &'a Type {
    match target {
        Target::Size(_) => &Type::Vector(Vector::INT),
        Target::Scalar(view) => program.scalar_type(view),
        Target::Stream(view) => program.element_type(view),
    }
}

/// The format of a stream that has one.
pub fn format(program: &Program, target: &Target) -> Option<Format> {
    if let Target::Stream(view) = target { program.streams[view.global].format() } else { None }
}

/// How hosts and files hold its value, or each of its elements.
pub fn codec(program: &Program, target: &Target) -> Codec {
    Codec::new(ty(program, target), format(program, target))
}

/// The sizes of a stream; anything else has none.
pub fn sizes<'a>(program: &'a Program, target: &Target) -> &'a [SizeId] {
    if let Target::Stream(view) = target { &program.streams[view.global].shape } else { &[] }
}

/// Who may touch it.
pub fn access(program: &Program, target: &Target) -> Access {
    match target {
        Target::Scalar(view) => program.scalars[view.global].access,
        Target::Stream(view) => program.streams[view.global].access,
        Target::Size(_) => Access::Hidden,
    }
}

/// The flow of some `extern` data, which says what a host may do with it.
pub fn declared_flow(program: &Program, data: &Target) -> Flow {
    match access(program, data) {
        Access::Extern(flow) => flow,
        Access::Intern | Access::Hidden => unreachable!("a host sees only `extern` data"),
    }
}

/// Where it is declared.
pub fn declaration(program: &Program, target: &Target) -> Span {
    match target {
        Target::Size(size) => program.sizes[*size].span,
        Target::Scalar(view) => program.scalars[view.global].span,
        Target::Stream(view) => program.streams[view.global].span,
    }
}

/// How some `extern` data is declared, as in `in float3 colour<W,H>`.
pub fn spelled_declaration(program: &Program, data: &Target) -> String {
    let flow = declared_flow(program, data).name();
    let name = name(program, data);
    let shape = if let Target::Stream(view) = data {
        let sizes = program.streams[view.global].shape.iter().map(|&size| program.sizes[size].name.as_str());
        format!("<{}>", sizes.collect::<Vec<_>>().join(","))
    } else {
        String::new()
    };
    format!("{flow} {}{shape}{}", ty(program, data).declaration(&name), spelled_format(program, data))
}

/// Its type with its format, as in `float3 : unorm8`.
pub fn spelled_type(program: &Program, data: &Target) -> String {
    format!("{}{}", ty(program, data), spelled_format(program, data))
}

fn spelled_format(program: &Program, data: &Target) -> String {
    format(program, data).map_or_else(String::new, |format| format!(" : {}", format.name()))
}

/// The scalars and streams whose access `wanted` accepts, in text order.
pub fn globals(program: &Program, wanted: impl Fn(Access) -> bool) -> Vec<Target> {
    let scalars = program.scalars.iter().filter(|(_, scalar)| wanted(scalar.access));
    let streams = program.streams.iter().filter(|(_, stream)| wanted(stream.access));
    let mut all: Vec<_> = scalars.map(|(id, _)| Target::Scalar(id.into())).collect();
    all.extend(streams.map(|(id, _)| Target::Stream(id.into())));
    all.sort_by_key(|target| {
        let span = declaration(program, target);
        (span.file, span.start)
    });
    all
}

/// All `extern out` and `inout` data.
pub fn outputs(program: &Program) -> Vec<Target> {
    globals(program, |access| matches!(access, Access::Extern(flow) if flow.writes()))
}

/// All sizes with a name, and all declared data.
pub fn settable(program: &Program) -> Vec<Target> {
    let named = program.sizes.iter().filter(|(_, size)| size.name.starts_with(|c: char| c.is_alphabetic() || c == '_'));
    named.map(|(id, _)| Target::Size(id)).chain(globals(program, |access| access != Access::Hidden)).collect()
}

/// The target among `roots` that a path such as `Points.mass` stands for.
pub fn find(program: &Program, roots: &[Target], path: &str) -> Option<Target> {
    let mut parts = path.split('.');
    let first = parts.next()?;
    let root = roots.iter().find(|root| name(program, root) == first)?;
    parts.try_fold(root.clone(), |target, part| {
        let index = ty(program, &target).fields().iter().position(|field| field.name == part)?;
        Some(inside(&target, &[index as u32]))
    })
}

/// What to say of a `wrong` name: which of `known` it is a slip for, or else which there are, if any.
pub fn alternatives(program: &Program, known: &[Target], wrong: &str) -> Option<String> {
    let names: Vec<_> = known.iter().map(|target| name(program, target)).collect();
    match nearest(wrong, names.iter().map(String::as_str)) {
        Some(meant) => Some(format!("did you mean `{meant}`?")),
        None => (!names.is_empty()).then(|| format!("it has {}", listed(&names))),
    }
}

/// The smallest parts of the target that have a path of fields: its vectors, matrices and whole arrays.
pub fn members(program: &Program, target: &Target) -> Vec<Target> {
    ty(program, target).members().iter().map(|path| inside(target, path)).collect()
}

/// The part at the end of `path`.
pub fn inside(target: &Target, path: &[u32]) -> Target {
    let longer = |fields: &FieldPath| [fields, path].concat();
    match target {
        Target::Size(_) => target.clone(),
        Target::Scalar(view) => Target::Scalar(View { global: view.global, fields: longer(&view.fields) }),
        Target::Stream(view) => Target::Stream(View { global: view.global, fields: longer(&view.fields) }),
    }
}
