//! Typed views of the tree. Any part can be missing in broken text, so accessors give options.
//!
//! A word that is not reserved (`break`, `scan`, `steps`, `wrap`) stays an `Ident` token; the node
//! around it says what it means.

/// Declares views of the node kinds of the same names. Each entry is `accessor: shape(argument)`:
/// `child(View)`, `children(View)`, `token(kinds)`, or `after(View, kinds)` for the first child
/// that follows such a token.
macro_rules! nodes {
    ($($(#[$doc:meta])* $name:ident {
        $($(#[$part_doc:meta])* $part:ident: $shape:ident $args:tt),* $(,)?
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct $name(SyntaxNode);

        impl AstNode for $name {
            type Language = crate::Cgis;

            fn can_cast(kind: K) -> bool {
                kind == K::$name
            }

            fn cast(node: SyntaxNode) -> Option<Self> {
                Self::can_cast(node.kind()).then_some(Self(node))
            }

            fn syntax(&self) -> &SyntaxNode {
                &self.0
            }
        }

        impl $name {
            $(nodes!(@part $(#[$part_doc])* $part $shape $args);)*
        }
    )*};
    (@part $(#[$doc:meta])* $part:ident child($view:ty)) => {
        $(#[$doc])*
        pub fn $part(&self) -> Option<$view> {
            support::child(&self.0)
        }
    };
    (@part $(#[$doc:meta])* $part:ident children($view:ty)) => {
        $(#[$doc])*
        pub fn $part(&self) -> AstChildren<$view> {
            support::children(&self.0)
        }
    };
    (@part $(#[$doc:meta])* $part:ident token($($kind:ident)|+)) => {
        $(#[$doc])*
        pub fn $part(&self) -> Option<SyntaxToken> {
            tokens(&self.0).find(|token| matches!(token.kind(), $(K::$kind)|+))
        }
    };
    (@part $(#[$doc:meta])* $part:ident after($view:ty, $kind:ident)) => {
        $(#[$doc])*
        pub fn $part(&self) -> Option<$view> {
            between(&self.0, Some((K::$kind, 0)), None).next()
        }
    };
}

/// Declares a view that is one of several others.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $($variant:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($variant($variant),)*
        }

        impl AstNode for $name {
            type Language = crate::Cgis;

            fn can_cast(kind: K) -> bool {
                $($variant::can_cast(kind))||*
            }

            fn cast(node: SyntaxNode) -> Option<Self> {
                let kind = node.kind();
                $(if $variant::can_cast(kind) {
                    return $variant::cast(node).map(Self::$variant);
                })*
                None
            }

            fn syntax(&self) -> &SyntaxNode {
                match self {
                    $(Self::$variant(view) => view.syntax(),)*
                }
            }
        }
    };
}

mod expr;
mod item;
mod run;
mod step;
mod stmt;

use std::borrow::Cow;

use rowan::ast::{AstChildren, AstNode, support};

pub use self::{expr::*, item::*, run::*, step::*, stmt::*};
use crate::{SyntaxKind as K, SyntaxNode, SyntaxToken};

nodes! {
    /// A name where it is declared.
    Name {}
    /// A name where it is used.
    NameRef {}
    /// A built-in type, a struct's name or a type variable, where it is used.
    TypeRef {}
    /// `[n]` after a declared name.
    Length { value: child(Expr) }
}

impl Name {
    /// The lengths that make it an array, the outermost first.
    pub fn lengths(&self) -> impl Iterator<Item = Length> + use<> {
        let later = self.0.siblings(rowan::Direction::Next).skip(1);
        later.filter(|node| node.kind() != K::RunLine).map_while(Length::cast)
    }
}

macro_rules! words {
    ($($name:ident),*) => {$(
        impl $name {
            /// The word itself.
            pub fn token(&self) -> Option<SyntaxToken> {
                self.0.first_token()
            }

            /// The word's spelling.
            pub fn text(&self) -> &str {
                // Only a tree cloned for update owns its green node.
                let Cow::Borrowed(green) = self.0.green() else { return "" };
                green.children().find_map(|child| child.into_token()).map_or("", |token| token.text())
            }
        }
    )*};
}

words!(Name, NameRef, TypeRef);

/// The tokens directly in `node`, without trivia.
fn tokens(node: &SyntaxNode) -> impl Iterator<Item = SyntaxToken> + use<> {
    let tokens = node.children_with_tokens().filter_map(|child| child.into_token());
    tokens.filter(|token| !token.kind().is_trivia())
}

/// The children of `node` between two of its tokens, each given as the n-th of its kind.
fn between<N: AstNode<Language = crate::Cgis>>(
    node: &SyntaxNode,
    from: Option<(K, usize)>,
    to: Option<(K, usize)>,
) -> impl Iterator<Item = N> + use<N> {
    let green = node.green();
    let position = |(kind, nth): (K, usize)| {
        let children = green.children().enumerate();
        let found = children.filter(|(_, child)| child.kind() == kind.into()).nth(nth);
        found.map_or(usize::MAX, |(index, _)| index)
    };
    let range = from.map_or(0, position)..to.map_or(usize::MAX, position);
    node.children().filter(move |child| range.contains(&child.index())).filter_map(N::cast)
}
