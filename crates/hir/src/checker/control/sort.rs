//! The step `sort`.

use cgis_ir::{Flow, StreamView};
use cgis_syntax::{TextRange, ast};

use crate::checker::Checker;
use crate::checker::control::Task;
use crate::checker::path::Path;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::count;
use crate::{Ability, Code};

impl Checker<'_> {
    pub(super) fn sort(&mut self, call: &ast::Call, name: TextRange) -> Option<()> {
        let range = range_of(call);
        self.extension(name, Extension::Sort);
        self.facts.demands.push((name, Ability::Sorting));
        let streams: Vec<_> = call.args().map(|arg| self.sorted_stream(&arg)).collect();
        let streams: Vec<(Path, StreamView)> = streams.into_iter().collect::<Option<_>>()?;
        let Some(((key_path, keys), others)) = streams.split_first() else {
            self.report(Code::BadCall, range, "`sort` takes a stream of keys, but is given none")
                .help("write `sort(keys);`, or `sort(keys, a, b);` to move other streams with them");
            return None;
        };
        self.check_keys(key_path)?;

        // Where the keys are a field, whole structs move.
        let mut moved = vec![StreamView::from(keys.global)];
        for (path, view) in others {
            if let Some(at) = moved.iter().position(|earlier| earlier.overlaps(view)) {
                let earlier = self.facts.site(streams[at].0.range);
                self.report(Code::StreamReuse, path.range, format!("`sort` would move `{}` twice", path.name()))
                    .also(earlier, "it moves with this")
                    .help("leave it out; where the keys are a field, whole structs move");
                return None;
            }
            self.same_shape(keys.global, view.global, path.range, range);
            moved.push(view.clone());
        }
        self.launch("sort", true, range, Task::Sort { keys: keys.clone(), moved });
        Some(())
    }

    fn sorted_stream(&mut self, expr: &ast::Expr) -> Option<(Path, StreamView)> {
        let (path, view) = self.global_stream(expr, "sort", Code::BadCall)?;
        let dimensions = path.symbol.dimensions();
        if dimensions != 1 {
            let message =
                format!("`sort` takes 1-D streams, but `{}` has {}", path.name(), count(dimensions, "dimension"));
            self.report(Code::BadCall, path.range, message).also(path.symbol.site.clone(), "declared here");
            return None;
        }
        self.allow(&path, Flow::InOut, Some("sort")).then_some((path, view))
    }

    fn check_keys(&mut self, keys: &Path) -> Option<()> {
        let ty = keys.ty.as_ref()?;
        if ty.as_vector().is_some_and(|ty| ty.width == 1 && ty.base.is_number()) {
            return Some(());
        }
        let help = match ty.fields().first() {
            Some(field) => format!("sort by one field, as in `sort({}.{})`", keys.name(), field.name),
            None => format!("compute the keys in a stream of their own, and write `sort(keys, {})`", keys.name()),
        };
        let message = format!("keys are single numbers, but `{}` holds `{ty}`s", keys.name());
        self.report(Code::BadCall, keys.range, message).also(keys.symbol.site.clone(), "declared here").help(help);
        None
    }
}
