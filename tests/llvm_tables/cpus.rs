//! What the tests of the CPU targets share.

use std::fmt::{Display, Write};

use crate::compare::Comparison;

/// The function attributes that bear on a frame pointer or a base pointer.
pub const FRAME_ATTRIBUTES: [&str; 10] = [
    "",
    r#""frame-pointer"="none""#,
    r#""frame-pointer"="all""#,
    r#""frame-pointer"="non-leaf""#,
    r#""frame-pointer"="non-leaf-no-reserve""#,
    r#""frame-pointer"="reserved""#,
    r#""stackrealign""#,
    r#""no-realign-stack""#,
    "alignstack(8)",
    "alignstack(64)",
];

const STACKS: [&str; 3] = [
    "",
    "{ id: 0, type: variable-sized, alignment: 1 }",
    "{ id: 0, size: 8, alignment: 16 }, { id: 1, size: 8, alignment: 128 }",
];

/// A function that does nothing.
#[derive(Clone, Default)]
pub struct Case {
    pub convention: &'static str,
    pub attributes: String,
    pub header: String,
}

impl Case {
    pub fn with(attributes: impl Into<String>) -> Self {
        Self { attributes: attributes.into(), ..Self::default() }
    }

    pub fn with_features(features: &str) -> Self {
        Self::with(format!(r#""target-features"="{features}""#))
    }

    pub fn in_convention(self, convention: &'static str) -> Self {
        Self { convention, ..self }
    }
}

/// Every combination of an attribute, a header and a list of stack objects.
pub fn frames(attributes: &[&str], headers: &[impl Display]) -> Vec<Case> {
    let mut cases = Vec::new();
    for &attribute in attributes {
        for header in headers {
            let header = |stack| format!("{header}\nstack: [{stack}]");
            cases.extend(
                STACKS.map(|stack| Case { header: header(stack), ..Case::with(attribute) }),
            );
        }
    }
    cases
}

/// A file with a function of these instructions for each case. The name of each spells out its
/// case, for the sake of failures.
pub fn module(triple: &str, instructions: &[&str], cases: &[Case]) -> String {
    let (mut ir, mut functions) = (format!("  target triple = \"{triple}\"\n"), String::new());
    let body = instructions.join("\n    ");
    for (index, Case { convention, attributes, header }) in cases.iter().enumerate() {
        let words = format!("{convention} {attributes} {header}");
        let words = words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let name = format!("f{index}_{}", words.collect::<Vec<_>>().join("_"));
        writeln!(ir, "  define {convention} void @{name}() {attributes} {{ ret void }}").unwrap();
        writeln!(functions, "---\nname: {name}\n{header}\nbody: |\n  bb.0:\n    {body}\n...")
            .unwrap();
    }
    format!("--- |\n{ir}...\n{functions}")
}

#[track_caller]
pub fn assert_same_register_file(
    comparison: &Comparison<'_>,
    is_left_out_class: fn(&str) -> bool,
    is_left_out_mask: fn(&str) -> bool,
) {
    comparison.registers().assert_none();
    comparison.classes(is_left_out_class).assert_none();
    comparison.masks(is_left_out_mask).assert_none();
}
