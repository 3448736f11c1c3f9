//! The policy's expressions: precedence, names and types.

use std::iter::Peekable;

use crate::model::{Bank, Expr};
use crate::names::{Names, unknown, words};
use crate::nesting::Nesting;
use crate::parse::{Node, Rule, manifest, parse};
use crate::source::{Diagnostics, Span, Word};
use Type::{Bool, Int, Text, Texts};

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Bool,
    Int,
    Text,
    Texts,
}

impl Type {
    fn phrase(self) -> &'static str {
        match self {
            Bool => "a boolean",
            Int => "an integer",
            Text => "a text",
            Texts => "a list",
        }
    }
}

/// The spelling, operator, parameters and result of each built-in function.
const FUNCTIONS: &[(&str, &str, &[Type], Type)] = &[
    ("feature", "Feature", &[Text, Bool], Bool),
    ("features_beyond", "FeaturesBeyond", &[Texts], Texts),
    ("attribute", "Attribute", &[Text], Text),
    ("has_attribute", "HasAttribute", &[Text], Bool),
    ("keyword", "Keyword", &[Text], Bool),
    ("triple_has", "TripleHas", &[Text], Bool),
    ("field", "Field", &[Text], Text),
    ("fields", "Fields", &[Text], Texts),
    ("number", "Number", &[Text, Int], Int),
    ("largest", "Largest", &[Texts, Int], Int),
    ("smallest", "Smallest", &[Texts, Int], Int),
    ("sum", "Sum", &[Texts], Int),
    ("count", "Count", &[Texts], Int),
    ("item", "Item", &[Text, Int], Text),
    ("contains", "Contains", &[Text, Text], Bool),
    ("min", "Min", &[Int, Int], Int),
    ("max", "Max", &[Int, Int], Int),
    ("in", "In", &[Text, Texts], Bool),
    ("<", "Less", &[Int, Int], Bool),
    ("+", "Add", &[Int, Int], Int),
    ("-", "Subtract", &[Int, Int], Int),
    ("*", "Multiply", &[Int, Int], Int),
    ("/", "Divide", &[Int, Int], Int),
    ("%", "Remainder", &[Int, Int], Int),
];

/// The most operands and operators of one expression, whose tree may be as deep as it is long.
const MAX_SIZE: usize = 256;

/// From loosest to tightest.
const PRECEDENCE: [Rule; 6] =
    [Rule::or, Rule::and, Rule::not, Rule::comparison, Rule::sum, Rule::product];

#[derive(Clone)]
struct Typed {
    expr: Expr,
    ty: Type,
    span: Span,
}

/// A table's entries and their one type.
type Table = (Vec<(String, Expr)>, Type);

enum Meaning<'a> {
    Waiting(&'a Word),
    Checking,
    /// `None` if the definition is at fault.
    Known(Option<(Expr, Type)>),
}

pub struct Expressions<'a> {
    values: Names<Meaning<'a>>,
    tables: Names<Option<Table>>,
    facts: Vec<Expr>,
    nesting: Nesting,
    banks: &'a Names<Bank>,
    /// Empty admits any.
    pub features: Vec<String>,
    errors: &'a Diagnostics,
}

impl<'a> Expressions<'a> {
    pub fn new(
        policy: &'a manifest::Policy,
        banks: &'a Names<Bank>,
        errors: &'a Diagnostics,
    ) -> Self {
        let mut values = Names::new("fact or list");
        let built_in = [
            ("cpu", Expr::Cpu, Text),
            ("true", Expr::Bool(true), Bool),
            ("false", Expr::Bool(false), Bool),
        ];
        for (name, expr, ty) in built_in {
            values.declare(
                &Word::new(name, Span::default()),
                Meaning::Known(Some((expr, ty))),
                errors,
            );
        }
        for (name, list) in policy.cpus.iter().chain(&policy.lists) {
            let list = Expr::Texts(words(list).map(|word| word.text).collect());
            values.declare(&name.0, Meaning::Known(Some((list, Texts))), errors);
        }
        for (name, text) in &policy.facts {
            values.declare(&name.0, Meaning::Waiting(text), errors);
        }
        let mut tables = Names::new("table");
        for (name, entries) in &policy.tables {
            let problem = "a table's entries are all booleans, all integers or all texts";
            tables.declare(
                &name.0,
                table(entries).or_else(|| {
                    errors.fail(
                        name.0.span,
                        problem,
                        "give it at least one entry, and all of them one type",
                    )
                }),
                errors,
            );
        }
        let features = policy.features.values().flat_map(words).map(|it| it.text).collect();
        Self {
            values,
            tables,
            facts: Vec::new(),
            nesting: Nesting::default(),
            banks,
            features,
            errors,
        }
    }

    /// A boolean expression. Where none is written, it always holds.
    pub fn condition(&mut self, text: Option<&Word>) -> Expr {
        let checked = text.and_then(|text| self.formula(text)).and_then(|it| self.expect(it, Bool));
        checked.unwrap_or(Expr::Bool(true))
    }

    pub fn integer(&mut self, text: &Word) -> Expr {
        self.formula(text).and_then(|it| self.expect(it, Int)).unwrap_or(Expr::Int(0))
    }

    /// The pieces of a text in which `{name}` stands for a value.
    pub fn message(&mut self, message: &Word) -> Vec<Expr> {
        let mut pieces = Vec::new();
        let mut text = &*message.text;
        while let Some((before, rest)) = text.split_once('{')
            && let Some((name, after)) = rest.split_once('}')
        {
            pieces.push(Expr::Text(before.to_owned()));
            pieces.extend(self.name(&Word::new(name, message.span)).map(|(expr, _)| expr));
            text = after;
        }
        pieces.push(Expr::Text(text.to_owned()));
        pieces
    }

    /// The facts, each after those that it uses. Unused ones are checked too.
    pub fn finish(mut self) -> Vec<Expr> {
        for index in 0..self.values.len() {
            self.name(&Word::new(self.values.name(index), self.values.span(index)));
        }
        self.facts
    }

    fn formula(&mut self, text: &Word) -> Option<Typed> {
        let formula = parse(Rule::formula, text, self.errors)?;
        if formula.size() > MAX_SIZE {
            let message = format!("this expression has over {MAX_SIZE} parts");
            return self.errors.fail(text.span, message, "name some of them in `[policy.facts]`");
        }
        self.term(&formula)
    }

    fn expect(&self, found: Typed, wanted: Type) -> Option<Expr> {
        if found.ty != wanted {
            let message =
                format!("expected {}, but this is {}", wanted.phrase(), found.ty.phrase());
            return self.errors.fail(found.span, message, "compare values to get a boolean; `number(text, default)` makes an integer of a text");
        }
        Some(found.expr)
    }

    fn name(&mut self, name: &Word) -> Option<(Expr, Type)> {
        let index = self.values.find(name, self.errors)?;
        let text = match &self.values[index] {
            Meaning::Known(known) => return known.clone(),
            Meaning::Checking => {
                let message = format!("`{name}` depends on itself");
                let start = (self.values.span(index), "its definition starts here");
                self.errors.conflict(
                    name.span,
                    message,
                    "facts may use each other, but not in a circle",
                    start,
                );
                return None;
            }
            Meaning::Waiting(text) => *text,
        };
        self.values[index] = Meaning::Checking;
        let known = self.formula(text).map(|Typed { expr, ty, .. }| {
            self.facts.push(expr);
            (Expr::Fact(self.facts.len() - 1), ty)
        });
        self.values[index] = Meaning::Known(known.clone());
        known
    }

    fn term(&mut self, node: &Node) -> Option<Typed> {
        let (expr, ty) = match node.rule() {
            Rule::expression => return self.climb(&mut node.children().peekable(), 0),
            Rule::integer => (Expr::Int(node.word().number(self.errors)?), Int),
            Rule::string => (Expr::Text(node.text().to_owned()), Text),
            Rule::texts => {
                (Expr::Texts(node.children().map(|it| it.text().to_owned()).collect()), Texts)
            }
            Rule::choice => {
                let [condition, then, otherwise] = [0, 1, 2].map(|it| self.term(&node.child(it)));
                let (condition, then) = (self.expect(condition?, Bool)?, then?);
                (choice(condition, then.expr, self.expect(otherwise?, then.ty)?), then.ty)
            }
            Rule::used => (Expr::Used(self.banks.find(&node.child(0).word(), self.errors)?), Int),
            Rule::call => {
                let arguments: Vec<_> =
                    node.all(Rule::expression).map(|it| self.term(&it)).collect();
                self.apply(&node.child(0).word(), arguments.into_iter().collect::<Option<_>>()?)?
            }
            Rule::lookup => {
                let name = node.child(0).word();
                let (entries, ty) = self.tables[self.tables.find(&name, self.errors)?].clone()?;
                let key = self.term(&node.child(1))?;
                let key = if key.ty == Int { key.expr } else { self.expect(key, Text)? };
                (Expr::Lookup { table: name.text, entries, key: Box::new(key) }, ty)
            }
            _ => self.name(&node.word())?,
        };
        Some(Typed { expr, ty, span: node.span() })
    }

    /// Reads terms for as long as the operators between them have at least this precedence.
    fn climb<'n>(
        &mut self,
        nodes: &mut Peekable<impl Iterator<Item = Node<'n>>>,
        least: usize,
    ) -> Option<Typed> {
        let precedence = |node: &Node| PRECEDENCE.iter().position(|&rule| rule == node.rule());
        let first = nodes.next()?;
        let _level = self.nesting.enter(first.span(), self.errors)?;
        let mut left = match precedence(&first) {
            Some(level) => {
                let operand = self.climb(nodes, level)?;
                Typed { expr: not(self.expect(operand, Bool)?), ty: Bool, span: first.span() }
            }
            None => self.term(&first)?,
        };
        while let Some(operator) = nodes.next_if(|node| precedence(node) >= Some(least)) {
            let right = self.climb(nodes, precedence(&operator)? + 1)?;
            let (expr, ty) = self.binary(&operator.word(), left, right)?;
            left = Typed { expr, ty, span: operator.span() };
        }
        Some(left)
    }

    fn binary(&self, operator: &Word, left: Typed, right: Typed) -> Option<(Expr, Type)> {
        let less = |a, b| Some(self.apply(&Word::new("<", operator.span), vec![a, b])?.0);
        let equal = |a: Typed, b| Some(Expr::Apply("Equal", vec![a.expr, self.expect(b, a.ty)?]));
        let boolean = |operand| self.expect(operand, Bool);
        let condition = match &*operator.text {
            "or" => choice(boolean(left)?, Expr::Bool(true), boolean(right)?),
            "and" => choice(boolean(left)?, boolean(right)?, Expr::Bool(false)),
            "==" => equal(left, right)?,
            "!=" => not(equal(left, right)?),
            ">" => less(right, left)?,
            "<=" => not(less(right, left)?),
            ">=" => not(less(left, right)?),
            _ => return self.apply(operator, vec![left, right]),
        };
        Some((condition, Bool))
    }

    fn check_feature(&self, name: &Typed) {
        if let Expr::Text(text) = &name.expr
            && !self.features.is_empty()
            && !self.features.contains(text)
        {
            let known = self.features.iter().map(String::as_str);
            unknown::<()>("feature", &Word::new(text, name.span), known, self.errors);
        }
    }

    fn apply(&self, name: &Word, mut arguments: Vec<Typed>) -> Option<(Expr, Type)> {
        let Some(&(_, operator, parameters, result)) =
            FUNCTIONS.iter().find(|it| it.0 == name.text)
        else {
            return unknown("function", name, FUNCTIONS.iter().map(|it| it.0), self.errors);
        };
        if name.text == "feature" && arguments.len() == 1 {
            arguments.push(Typed { expr: Expr::Bool(false), ty: Bool, span: name.span });
        }
        if name.text == "feature" {
            self.check_feature(&arguments[0]);
        }
        if arguments.len() != parameters.len() {
            return self.errors.fail(
                name.span,
                format!("`{name}` takes {} argument(s)", parameters.len()),
                format!(
                    "they are {}",
                    Vec::from_iter(parameters.iter().map(|it| it.phrase())).join(", ")
                ),
            );
        }
        let arguments = arguments.into_iter().zip(parameters).map(|(it, &ty)| self.expect(it, ty));
        Some((Expr::Apply(operator, arguments.collect::<Option<_>>()?), result))
    }
}

fn choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::If(Box::new([condition, then, otherwise]))
}

fn not(condition: Expr) -> Expr {
    choice(condition, Expr::Bool(false), Expr::Bool(true))
}

fn table(entries: &indexmap::IndexMap<String, toml::Value>) -> Option<Table> {
    let literal = |value: &toml::Value| match value {
        toml::Value::Boolean(value) => Some((Expr::Bool(*value), Bool)),
        toml::Value::Integer(value) => Some((Expr::Int(*value), Int)),
        toml::Value::String(text) => Some((Expr::Text(text.clone()), Text)),
        _ => None,
    };
    let (_, ty) = literal(entries.first()?.1)?;
    let entry =
        |(key, value): (&String, _)| Some((key.clone(), literal(value).filter(|it| it.1 == ty)?.0));
    Some((entries.iter().map(entry).collect::<Option<_>>()?, ty))
}
