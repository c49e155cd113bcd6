//! Generates the VS Code extension's `protocol.ts`. `UPDATE_EXPECT=1` renews that file.

use std::collections::BTreeMap;

use ts_rs::{Config, TS, TypeVisitor};

use crate::*;

const HEADER: &str = "\
// Generated from crates/protocol, so do not edit it. To renew it: UPDATE_EXPECT=1 scripts/test --lib typescript
// docs/protocol.md describes the commands.
";

/// The declarations of the visited types and of all that those mention, by name.
struct Declarations {
    config: Config,
    texts: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Numbers, strings and containers have no declaration, and so no path to export one to.
        if T::output_path().is_none() {
            return;
        }
        let text = format!("{}export {}", T::docs().unwrap_or_default(), T::decl(&self.config));
        if self.texts.insert(T::ident(&self.config), text).is_none() {
            T::visit_dependencies(self);
        }
    }
}

#[test]
fn the_extension_has_the_current_types() {
    // The JSON has plain numbers, which JavaScript never parses as `bigint`.
    let mut all = Declarations { config: Config::new().with_large_int("number"), texts: BTreeMap::new() };
    all.visit::<Area>();
    all.visit::<Devices>();
    all.visit::<Frame>();
    all.visit::<Leaf>();
    all.visit::<Notification>();
    all.visit::<PackingAnswer>();
    all.visit::<Program>();
    all.visit::<Results>();
    all.visit::<RunChoice>();
    all.visit::<Shader>();
    all.visit::<Slice>();
    all.visit::<Steer>();
    all.visit::<Window>();
    all.visit::<WindowRequest>();

    let mut text = HEADER.to_owned();
    for declaration in all.texts.values() {
        text.push('\n');
        for line in declaration.lines() {
            text += line.trim_end();
            text.push('\n');
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../editors/vscode/src/panels/protocol.ts");
    expect_test::expect_file![path].assert_eq(&text);
}
