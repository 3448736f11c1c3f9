//! Unrolls families, conditions and shapes.
//!
//! ```text
//! shape unary(c) = def d: {c}, use a: {c} = d           NOT8r  def d: gr8, use a: gr8 = d
//! family w in 8 16 { NOT{w}r unary(gr{w}) }       =>    NOT16r def d: gr16, use a: gr16 = d
//! ```
//!
//! The first pass visits every declaration once for each member of the families around it. Clauses
//! wait for a second pass, so that a shape may be declared after its uses.

mod clauses;
mod declarations;
mod families;
mod scope;

use std::cell::Cell;
use std::rc::Rc;

use crate::names::Names;
use crate::nesting::Nesting;
use crate::parse::{Node, Rule};
use crate::source::{Diagnostics, Step, Word};
pub use declarations::*;
pub use families::families;
pub use scope::Scope;

/// How many members, declarations and shapes may be visited. Far more than any machine needs, and few enough
/// that a runaway product is an error and not a hang.
const MAX_STEPS: usize = 400_000;

/// The most members of one list.
const MAX_MEMBERS: usize = 4096;

/// Expands the items of all rule files. `None` if it had to give up half way.
pub fn expand(files: Vec<Node>, errors: &Diagnostics) -> Option<Declarations> {
    let mut expander = Expander {
        errors,
        lists: Names::new("list"),
        shapes: Names::new("shape"),
        pending: Vec::new(),
        limit: None,
        steps: Cell::new(0),
        nesting: Nesting::default(),
        declarations: Declarations::default(),
    };
    for items in files {
        expander.items(&items, &Scope::default(), "");
    }
    if expander.steps.get() > MAX_STEPS {
        return None;
    }
    for Pending { node, scope, doc, limit } in std::mem::take(&mut expander.pending) {
        let mut declaration =
            Declaration { name: scope.fill(&node.child(0), errors), doc, clauses: Vec::new() };
        expander.clauses(&node.child(1), &scope, &mut Vec::new(), &mut declaration);
        match node.rule() {
            Rule::group => expander.declarations.groups.push(declaration),
            _ => {
                declaration.clauses.extend(limit.map(|it| (it.span, Clause::Within(it))));
                expander.declarations.instructions.push(declaration);
            }
        }
    }
    (expander.steps.get() <= MAX_STEPS).then_some(expander.declarations)
}

/// One member of a list: a single value, or several.
type Row = Vec<Rc<str>>;

/// An instruction or group whose clauses are yet to be expanded.
struct Pending<'a> {
    node: Node<'a>,
    scope: Scope<'a>,
    doc: String,
    limit: Option<Word>,
}

struct Expander<'a> {
    errors: &'a Diagnostics,
    lists: Names<Vec<Row>>,
    shapes: Names<(Node<'a>, Scope<'a>)>,
    pending: Vec<Pending<'a>>,
    /// The class of the `all within` that is in force.
    limit: Option<Word>,
    steps: Cell<usize>,
    nesting: Nesting,
    declarations: Declarations,
}

impl<'a> Expander<'a> {
    /// Charges for work done at `place`. False once there has been too much.
    fn spend(&self, steps: usize, place: &Node) -> bool {
        let before = self.steps.replace(self.steps.get() + steps);
        if before <= MAX_STEPS && self.steps.get() > MAX_STEPS {
            self.errors.report(
                place.span(),
                format!("this expands to over {MAX_STEPS} members"),
                "a family is the product of its lists; shorten them, or use rows",
            );
        }
        self.steps.get() <= MAX_STEPS
    }

    fn items(&mut self, items: &Node<'a>, scope: &Scope<'a>, outer_doc: &str) {
        let outer_limit = self.limit.clone();
        for item in items.children() {
            if !self.spend(1, &item) {
                return;
            }
            let lines: Vec<_> = item.all(Rule::doc).map(|line| &line.text()[2..]).collect();
            let doc = if lines.is_empty() { outer_doc.to_owned() } else { lines.join("\n") };
            self.declaration(item.child(lines.len()), scope, &doc);
        }
        self.limit = outer_limit;
    }

    fn declaration(&mut self, node: Node<'a>, scope: &Scope<'a>, doc: &str) {
        let errors = self.errors;
        let word = |position| scope.fill(&node.child(position), errors);
        match node.rule() {
            Rule::list => {
                let rows = self.members(&node.child(1), scope);
                self.lists.declare(&word(0), rows, errors);
            }
            Rule::family => self.family(&node, 0, scope, doc),
            Rule::branch => {
                let arm = if self.holds(&node.child(0), scope) { 1 } else { 2 };
                if let Some(items) = node.children().nth(arm) {
                    self.items(&items, scope, doc);
                }
            }
            Rule::shape => _ = self.shapes.declare(&word(0), (node.clone(), scope.clone()), errors),
            Rule::by_mode => {
                let arms = node.all(Rule::mode_arm).flat_map(|arm| self.mode_arm(&arm, scope));
                let class = ClassByMode { name: word(0), arms: arms.collect() };
                self.declarations.classes_by_mode.push(class);
            }
            Rule::numbers => {
                let [runs, exceptions] = [1, 2].map(|at| self.runs(node.children().nth(at), scope));
                self.declarations.numbers.push(Numbers { name: word(0), runs, exceptions });
            }
            Rule::limit => {
                if node.find(Rule::condition).is_none_or(|it| self.holds(&it, scope)) {
                    self.limit = Some(scope.fill(&node.child(0).child(0), errors));
                }
            }
            Rule::neighbours => {
                let rule = NeighbourRule { name: word(0), when: word(1), others: word(2) };
                self.declarations.neighbour_rules.push(rule);
            }
            _ => {
                let doc = scope.fill_prose(doc);
                self.pending.push(Pending {
                    node,
                    scope: scope.clone(),
                    doc,
                    limit: self.limit.clone(),
                });
            }
        }
    }

    /// Expands a family from its child at `position` on: a binding, or finally the body.
    fn family(&mut self, family: &Node<'a>, position: usize, scope: &Scope<'a>, doc: &str) {
        let binding = family.child(position);
        if binding.rule() == Rule::items {
            return self.items(&binding, scope, doc);
        }
        let Some(_level) = self.nesting.enter(binding.span(), self.errors) else { return };
        let variables: Vec<_> = binding.child(0).children().map(|name| name.text()).collect();
        for row in self.members(&binding.child(1), scope) {
            if row.len() != variables.len() {
                let (wanted, row) = (variables.len(), row.join(" "));
                let message = format!("the member `{row}` does not have {wanted} value(s)");
                self.errors.report(
                    scope.locate(binding.child(0).span()),
                    message,
                    "a row such as `(8 byte)` has one value for each variable",
                );
            } else if self.spend(1, &binding) {
                let scope = scope.member(&variables, row, self.errors);
                self.family(family, position + 1, &scope, doc);
            }
        }
    }

    fn members(&self, members: &Node, scope: &Scope) -> Vec<Row> {
        let value = |node: Node| Rc::from(scope.fill(&node, self.errors).text);
        let mut rows = Vec::new();
        for member in members.children() {
            match member.rule() {
                Rule::row => rows.push(member.children().map(value).collect()),
                Rule::splice => {
                    let name = scope.fill(&member.child(0), self.errors);
                    let list = self.lists.find(&name, self.errors).map(|list| &self.lists[list]);
                    // Splices are charged lightly, since conditions are full of them.
                    let list = list.filter(|list| self.spend(list.len() / 64, &member));
                    rows.extend(list.into_iter().flatten().cloned());
                }
                _ => rows.push(vec![value(member)]),
            }
            if rows.len() > MAX_MEMBERS {
                let message = format!("this list has over {MAX_MEMBERS} members");
                self.errors.report(
                    scope.locate(members.span()),
                    message,
                    "splice fewer lists into it",
                );
                return Vec::new();
            }
        }
        rows
    }

    fn runs(&self, runs: Option<Node>, scope: &Scope) -> Vec<Run> {
        let run = |run: Node| {
            let word = |at| run.children().nth(at).map(|it| scope.fill(&it, self.errors));
            Run { first: scope.fill(&run.child(0), self.errors), last: word(1), step: word(2) }
        };
        runs.iter().flat_map(Node::children).map(run).collect()
    }

    fn mode_arm(&self, arm: &Node, scope: &Scope) -> Vec<(Word, Word)> {
        let (modes, class) = (arm.child(0), scope.fill(&arm.child(1), self.errors));
        let names = self.members(&modes, scope).concat();
        names
            .iter()
            .map(|mode| (Word::new(&**mode, scope.locate(modes.span())), class.clone()))
            .collect()
    }

    fn holds(&self, condition: &Node, scope: &Scope) -> bool {
        let passes = |test: Node| {
            let variable = test.child(0);
            let value = scope.value(variable.text(), &variable, self.errors);
            let members = self.members(&test.child(2), scope);
            let listed = members.iter().any(|row| row.first().map(|it| &**it) == value);
            listed == (test.child(1).rule() == Rule::is)
        };
        condition.children().any(|all_of| all_of.children().all(passes))
    }

    /// Adds clauses to a declaration. `active` holds the shapes that are being expanded.
    fn clauses(
        &self,
        node: &Node,
        scope: &Scope<'a>,
        active: &mut Vec<usize>,
        to: &mut Declaration,
    ) {
        let Some(_level) = self.nesting.enter(node.span(), self.errors) else { return };
        for guarded in node.children() {
            let clause = guarded.child(0);
            if guarded.find(Rule::condition).is_some_and(|it| !self.holds(&it, scope)) {
                continue;
            }
            if clause.rule() != Rule::shape_use {
                to.clauses.push((
                    scope.locate(clause.span()),
                    clauses::read(&clause, scope, self.errors),
                ));
            } else if let Some((shape, scope)) = self.enter_shape(&clause, scope, active) {
                active.push(shape);
                self.clauses(&self.shapes[shape].0.child(2), &scope, active, to);
                active.pop();
            }
        }
    }

    /// The shape that a clause uses, and the scope of its body.
    fn enter_shape(
        &self,
        node: &Node,
        scope: &Scope<'a>,
        active: &[usize],
    ) -> Option<(usize, Scope<'a>)> {
        let name = scope.fill(&node.child(0), self.errors);
        let shape = self.shapes.find(&name, self.errors)?;
        if active.contains(&shape) {
            return self.errors.fail(
                name.span,
                format!("the shape `{name}` uses itself"),
                "move the common clauses into a shape of their own",
            );
        }
        let (definition, home) = &self.shapes[shape];
        let parameters: Vec<_> = definition.child(1).children().map(|it| it.text()).collect();
        let values: Row =
            node.children().skip(1).map(|it| scope.fill(&it, self.errors).text.into()).collect();
        if values.len() != parameters.len() {
            let message =
                format!("`{name}` takes {} value(s), not {}", parameters.len(), values.len());
            self.errors.conflict(
                scope.locate(node.span()),
                message,
                "give one value for each parameter",
                (self.shapes.span(shape), "declared here"),
            );
            return None;
        }
        let bindings = home.bindings().chain(parameters.into_iter().zip(values));
        let scope = scope.with(Step::Shape(node.span()), bindings, self.errors);
        self.spend(1, node).then_some((shape, scope))
    }
}
