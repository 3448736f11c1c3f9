//! From facts to a mode and reserved registers.

use regalloc_core::tables::{Facts, Setup};

use crate::toy::{Mode, Reg, TARGET};

/// Facts of all kinds as one list of keys and values.
struct Listed<'a>(&'a [(&'a str, &'a str)]);

impl Facts for Listed<'_> {
    fn cpu(&self) -> Option<&str> {
        self.attribute("cpu")
    }

    fn feature(&self, name: &str) -> Option<bool> {
        self.attribute(name).map(|sign| sign == "+")
    }

    fn features(&self) -> Vec<&str> {
        self.0.iter().filter(|(_, sign)| *sign == "+").map(|(name, _)| *name).collect()
    }

    fn attribute(&self, name: &str) -> Option<&str> {
        self.field(name).pop()
    }

    fn keyword(&self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    fn triple(&self) -> &str {
        self.attribute("triple").unwrap_or_default()
    }

    fn field(&self, path: &str) -> Vec<&str> {
        self.0.iter().filter(|(key, _)| *key == path).map(|(_, value)| *value).collect()
    }
}

fn setup(facts: &[(&str, &str)]) -> Setup {
    TARGET.setup(&Listed(facts)).unwrap()
}

fn refusal(facts: &[(&str, &str)]) -> String {
    TARGET.setup(&Listed(facts)).unwrap_err()
}

#[test]
fn the_cpu_chooses_the_mode_unless_a_feature_does() {
    assert_eq!(setup(&[]).mode, Mode::small.id());
    assert_eq!(setup(&[("cpu", "three")]).mode, Mode::big.id());
    assert_eq!(setup(&[("cpu", "three"), ("wide", "-")]).mode, Mode::small.id());
    assert_eq!(setup(&[("wide", "+")]).mode, Mode::big.id());
}

#[test]
fn reservations_are_conditional() {
    assert_eq!(setup(&[("frame", "none")]).reserved, []);
    assert_eq!(setup(&[("frame", "some")]).reserved, [Reg::x3.id()]);
    assert_eq!(
        setup(&[("stack.type", "plain"), ("stack.type", "dynamic")]).reserved,
        [Reg::x3.id()]
    );
}

#[test]
fn the_triple_is_a_fact() {
    assert_eq!(setup(&[("triple", "toy-unknown-linux")]).reserved, []);
    assert_eq!(setup(&[("triple", "toy-unknown-kiosk7")]).reserved, [Reg::x1.id()]);
}

#[test]
fn a_text_can_be_searched() {
    assert_eq!(setup(&[("body", "JUMP")]).reserved, []);
    assert_eq!(setup(&[("body", "CALL\nTRAP 1")]).reserved, [Reg::x0.id()]);
}

#[test]
fn budgets_follow_arithmetic_and_its_precedence() {
    assert_eq!(setup(&[("info.waves", "4")]).reserved, [Reg::v3.id()]);
    assert_eq!(setup(&[("info.waves", "4"), ("greedy", "")]).reserved, []);
    assert_eq!(setup(&[("info.waves", "4"), ("cpu", "three")]).reserved, []);
}

#[test]
fn the_first_callee_saved_set_that_holds_wins() {
    assert_eq!(setup(&[]).callee_saved, [Reg::x2.id(), Reg::x3.id()]);
    assert_eq!(setup(&[("careful", "")]).callee_saved.len(), 4);
}

#[test]
fn refusals_name_their_cause() {
    assert_eq!(refusal(&[("wide", "+"), ("deep", "+"), ("tall", "-")]), "not described: deep");
    assert_eq!(refusal(&[("cpu", "four")]), "unknown CPU `four`; toy knows one, two, three");
    assert_eq!(refusal(&[("info.waves", "9")]), "a budget of -1 is too small for one");
    assert_eq!(
        refusal(&[("cpu", "two"), ("info.waves", "2")]),
        "the table `file_size` lacks `two`"
    );
    assert!(refusal(&[("info.waves", "0")]).contains("cannot compute Divide"));
}
