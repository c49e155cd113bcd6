//! Moving, removing and adding hints.

use cgis_hir::{Code, ConstructKind, Diagnostic, Fix, Hint, HintKind, Profile, TextRange, TextSize};
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};

use super::{Action, ActionKind, Edit, QuickFix, Source, range_of};
use crate::{Analysis, FileRange};

impl Analysis {
    /// Puts `force_conversion` on each side of the `if` with this head, unless one has a hint for some profile.
    pub fn force_conversion(&self, FileRange { file, range }: FileRange) -> Option<Action> {
        let source = Source::new(self, self.context(file), file);
        let branch = source.around::<ast::If>(range)?;
        let kind = HintKind::ForceConversion;
        if branch.syntax().descendants().any(|node| node.kind() == SyntaxKind::Hint) {
            return None;
        }
        let text = format!("#HINT({})", kind.name());
        let otherwise = branch.else_branch();
        let sides = std::iter::once(None).chain(otherwise.as_ref().map(|side| Some(side.syntax())));
        let places = sides.filter_map(|side| hint_place(branch.syntax(), side, kind));
        let edits = places.map(|(_, offset)| source.edit(TextRange::empty(offset), format!(" {text}"))).collect();
        let title = format!("Add `{text}` to this short, divergent branch");
        Some(Action::new(ActionKind::QuickFix, Fix { title, edits }))
    }
}

impl Source<'_> {
    /// The fixes of a faulty hint.
    pub(super) fn fix_hint(self, diagnostic: &Diagnostic) -> Option<Vec<QuickFix>> {
        let entry: ast::HintEntry = self.around(diagnostic.primary.place.range)?;
        // A schedule that comes into force can change how floats are rounded.
        let kind = entry.name().and_then(|name| HintKind::from_name(name.text()));
        let keeps_results = kind.is_some_and(|kind| kind.tunable().is_none());
        let mut fixes = Vec::new();
        match diagnostic.code {
            Code::HintMisplaced => {
                fixes.extend(self.move_hint(&entry).map(|fix| QuickFix { fix, is_sure: keeps_results }))
            }
            Code::HintValue => {
                fixes.extend(self.drop_number(&entry).map(|fix| QuickFix { fix, is_sure: keeps_results }))
            }
            _ => {}
        }
        let conflicting = if diagnostic.code == Code::HintConflict { &diagnostic.secondary[..] } else { &[] };
        for entry in std::iter::once(entry).chain(conflicting.iter().filter_map(|label| self.around(label.place.range)))
        {
            let title = format!("Remove `{}`", entry.syntax());
            let edits = self.remove_entry(&entry);
            fixes.push(QuickFix {
                fix: Fix { title, edits },
                is_sure: keeps_results && diagnostic.code == Code::HintIneffective,
            });
        }
        Some(fixes)
    }

    fn remove_entry(self, entry: &ast::HintEntry) -> Vec<Edit> {
        self.remove_members(std::slice::from_ref(entry.syntax()))
    }

    fn drop_number(self, entry: &ast::HintEntry) -> Option<Fix> {
        let name = entry.name()?;
        if HintKind::from_name(name.text())?.example().is_some() {
            return None;
        }
        let number = TextRange::new(name.text_range().end(), range_of(entry).end());
        Some(Fix { title: "Remove the number".into(), edits: vec![self.edit(number, "")] })
    }

    /// Moves a hint to the construct that it precedes, or whose body it opens.
    fn move_hint(self, entry: &ast::HintEntry) -> Option<Fix> {
        let kind = HintKind::from_name(entry.name()?.text())?;
        let hint = entry.syntax().parent()?;
        let text = format!("#HINT({})", entry.syntax());
        let (noun, insertion) = if kind.fits(ConstructKind::Interface) {
            let mut sections = self.file.parse(self.db).tree().sections();
            let section = sections.find(|section| section.kind() == Some(ast::SectionKind::Interface))?;
            let offset = self.past_comment(range_of(&section).end());
            ("INTERFACE", self.edit(TextRange::empty(offset), format!("\n{text}")))
        } else {
            let is_code = |node: &SyntaxNode| !matches!(node.kind(), SyntaxKind::Hint | SyntaxKind::RunLine);
            let next = std::iter::successors(hint.next_sibling(), SyntaxNode::next_sibling).find(is_code);
            let is_first = !std::iter::successors(hint.prev_sibling(), SyntaxNode::prev_sibling).any(|it| is_code(&it));
            let opened = hint.parent().filter(|block| is_first && block.kind() == SyntaxKind::Block);
            let (noun, offset) = (next.and_then(|next| hint_place(&next, None, kind)))
                .or_else(|| hint_place(&opened.as_ref()?.parent()?, opened.as_ref(), kind))?;
            let (facts, start) = self.facts(TextRange::empty(offset))?;
            let taken =
                facts.constructs.iter().filter(|construct| construct.head.end() + start == offset).any(|it| {
                    Profile::ALL.into_iter().any(|profile| Hint::in_force(&it.hints, kind, profile).is_some())
                });
            (noun, (!taken).then(|| self.edit(TextRange::empty(offset), format!(" {text}")))?)
        };
        let edits = self.remove_entry(entry).into_iter().chain([insertion]).collect();
        Some(Fix { title: format!("Move the hint to {noun}"), edits })
    }

    /// States the proved bound of the loop whose head `range` touches.
    pub(super) fn add_count(self, range: TextRange) -> Option<Fix> {
        self.agreed(range, |importer| importer.proved_count(range))
    }

    fn proved_count(self, range: TextRange) -> Option<Fix> {
        let (facts, start) = self.facts(range)?;
        let construct =
            facts.constructs.iter().find(|it| it.bound.is_some() && (it.head + start).intersect(range).is_some())?;
        let most = self.db.options().profile.max_count().min(i32::MAX.cast_unsigned());
        let count = Some(construct.bound?.iterations).filter(|count| (1..=most).contains(count))?;
        if construct.hints.iter().any(|hint| hint.profile.is_none()) {
            return None;
        }
        let text = format!("#HINT(max_count={count})");
        let edit = self.edit(TextRange::empty(construct.head.end() + start), format!(" {text}"));
        Some(Fix { title: format!("Add `{text}`"), edits: vec![edit] })
    }
}

/// What `construct` is called and where it takes a hint of this kind, if it does: for `body`, or else for its first.
fn hint_place(construct: &SyntaxNode, body: Option<&SyntaxNode>, kind: HintKind) -> Option<(&'static str, TextSize)> {
    let is_else =
        ast::If::cast(construct.clone()).and_then(|it| it.else_branch()).is_some_and(|it| Some(it.syntax()) == body);
    let (noun, fitting, last) = match construct.kind() {
        SyntaxKind::Procedure => ("the procedure", ConstructKind::Procedure, SyntaxKind::ParamList),
        SyntaxKind::Forall => ("the `forall`", ConstructKind::Forall, SyntaxKind::RParen),
        SyntaxKind::If if is_else => ("the branch", ConstructKind::Else, SyntaxKind::ElseKw),
        SyntaxKind::If => ("the branch", ConstructKind::Then, SyntaxKind::RParen),
        SyntaxKind::For | SyntaxKind::While => ("the loop", ConstructKind::Loop, SyntaxKind::RParen),
        SyntaxKind::DoWhile => ("the loop", ConstructKind::Loop, SyntaxKind::DoKw),
        _ => return None,
    };
    let last = construct.children_with_tokens().find(|child| child.kind() == last)?;
    kind.fits(fitting).then(|| (noun, last.text_range().end()))
}
