//! One clause, from its syntax tree, with its holes filled.

use super::{Address, Argument, Clause, Commutes, Fold, Guard, Register, Scope, Template, Value};
use crate::model::Role;
use crate::parse::{Node, Rule};
use crate::source::{Diagnostics, Word};

pub fn read(node: &Node, scope: &Scope, errors: &Diagnostics) -> Clause {
    let it = Reader { node, scope, errors };
    match node.rule() {
        Rule::register => Clause::Register(it.register()),
        Rule::plain => Clause::Plain { name: it.word(0), kind: it.word(1) },
        Rule::narrowed => {
            let (field, operand) = (it.word(0), it.word(1));
            let operand = Word::new(format!("{field}.{operand}"), operand.span);
            Clause::Narrowed { operand, kind: it.word(2) }
        }
        Rule::clobbers => Clause::Clobbers(it.words().filter(|it| !it.text.is_empty()).collect()),
        Rule::reads => Clause::Reads(it.words().filter(|it| !it.text.is_empty()).collect()),
        Rule::fold | Rule::memory => Clause::Fold(Box::new(it.fold())),
        Rule::commutes => Clause::Commutes(Commutes {
            uses: [it.word(0), it.word(1)],
            opcode: it.words().nth(2),
            arguments: it.arguments(),
        }),
        Rule::untied => Clause::Untied(it.template(), it.guard()),
        Rule::flagless => Clause::Flagless(it.template()),
        Rule::extended => Clause::Extended(it.template()),
        Rule::rebanked => Clause::Rebanked(it.word(0)),
        Rule::lanewise => Clause::Lanewise(it.word(0)),
        Rule::shorter => Clause::Shorter {
            reused: it.words().filter(|it| !it.text.is_empty()).collect(),
            compact: node.find(Rule::compact).is_some(),
            by: it.setting(Rule::saved),
            when: it.guard(),
        },
        Rule::destructive => {
            Clause::Destructive(it.words().filter(|it| !it.text.is_empty()).collect())
        }
        Rule::within => Clause::Within(it.word(0)),
        Rule::result => Clause::Value(Value {
            def: it.word(0),
            base: it.word(1),
            offset: it.words().nth(2),
            subtracts: node.find(Rule::sum).is_some_and(|sign| sign.text() == "-"),
        }),
        Rule::refuse => Clause::Refuse(it.word(0).text),
        Rule::slot => Clause::Slot(it.arguments().unwrap_or_default()),
        Rule::address => Clause::Address(Address {
            arguments: it.arguments().unwrap_or_default(),
            bits: it.word(1),
            symbol_bits: it.word(2),
        }),
        _ => Clause::Trait(node.text().to_owned()),
    }
}

struct Reader<'r, 'a> {
    node: &'r Node<'a>,
    scope: &'r Scope<'a>,
    errors: &'r Diagnostics,
}

impl Reader<'_, '_> {
    fn fill(&self, node: &Node) -> Word {
        self.scope.fill(node, self.errors)
    }

    /// The child at a position.
    fn word(&self, position: usize) -> Word {
        self.fill(&self.node.child(position))
    }

    /// The children that are words.
    fn words(&self) -> impl Iterator<Item = Word> {
        self.node.all(Rule::word).map(|word| self.fill(&word))
    }

    /// The word of an optional part, such as `align 16`.
    fn setting(&self, rule: Rule) -> Option<Word> {
        self.node.find(rule).map(|it| self.fill(&it.child(0)))
    }

    fn arguments(&self) -> Option<Vec<Argument>> {
        self.node.find(Rule::arguments).map(|it| self.scope.arguments(&it, self.errors))
    }

    fn template(&self) -> Template {
        self.scope.template(&self.node.child(0), self.errors)
    }

    fn guard(&self) -> Option<Guard> {
        let guard = self.node.find(Rule::guard)?;
        let [operand, min] = [0, 1].map(|at| self.fill(&guard.child(at)));
        Some(Guard { operand, min, max: self.fill(&guard.children().last()?) })
    }

    fn register(&self) -> Register {
        Register {
            role: match self.node.child(0).text() {
                "use" => Role::Use,
                "def" => Role::Def,
                _ => Role::EarlyDef,
            },
            name: self.word(1),
            class: self.words().nth(1),
            optional: self.node.find(Rule::optional).is_some(),
            tie: self.setting(Rule::tie),
        }
    }

    fn fold(&self) -> Fold {
        let node = self.node;
        Fold {
            operands: node.child(0).children().map(|it| self.fill(&it)).collect(),
            opcode: self.words().next().unwrap_or_default(),
            arguments: self.arguments(),
            bytes: self.setting(Rule::bytes),
            align: self.setting(Rule::align),
            when: self.guard(),
            declares: node.rule() == Rule::memory || node.find(Rule::new).is_some(),
            folds: node.rule() == Rule::fold,
        }
    }
}
