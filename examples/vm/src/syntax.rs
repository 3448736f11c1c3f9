//! Translates the source to bytecode. The last function is the program, and takes one number.
//!
//! ```text
//! (define (name param ...) expression ...)
//! number  nil  name  (let name e)  (set name e)  (name e ...)
//! (+ e e)  (- e e)  (cons e e)  (car e)  (cdr e)  (if test e e)  (while test e ...)
//! ```
//!
//! A test is `(< e e)`, or else an expression, which passes if it is a pair.

use anyhow::{Context, Result, bail, ensure};
use lexpr::Value;

use crate::bytecode::{Function, Local, MAX_LOCALS, Op};

/// The name and the number of parameters of each function.
type Signatures<'a> = Vec<(&'a str, usize)>;

pub fn parse(text: &str) -> Result<Vec<Function>> {
    let forms = lexpr::Parser::from_str(text).value_iter().collect::<Result<Vec<_>, _>>()?;
    let definitions = forms.iter().map(definition).collect::<Result<Vec<_>>>()?;
    let signatures = Vec::from_iter(definitions.iter().map(|(head, _)| (head[0], head.len() - 1)));
    ensure!(matches!(signatures.last(), Some((_, 1))), "the last function must take one number");
    let translate = |(head, body): &(Vec<&str>, Vec<&Value>)| {
        function(&signatures, head, body).with_context(|| format!("in `{}`", head[0]))
    };
    definitions.iter().map(translate).collect()
}

/// The function's name and parameters, and its body.
fn definition(form: &Value) -> Result<(Vec<&str>, Vec<&Value>)> {
    let parts = || {
        let ("define", rest) = application(form)? else { return None };
        let (name, params) = application(rest.first()?)?;
        let head = [Some(name)].into_iter().chain(params.iter().map(|it| it.as_symbol()));
        Some((head.collect::<Option<_>>()?, rest[1..].to_vec()))
    };
    parts().with_context(|| format!("`{form}` is not a definition"))
}

fn application(form: &Value) -> Option<(&str, Vec<&Value>)> {
    let mut items = form.to_ref_vec()?;
    let operator = items.first()?.as_symbol()?;
    Some((operator, items.split_off(1)))
}

fn function(signatures: &Signatures, head: &[&str], body: &[&Value]) -> Result<Function> {
    let mut translator = Translator { signatures, names: Vec::new(), locals: 0, code: Vec::new() };
    head[1..].iter().try_for_each(|param| translator.declare(param).map(drop))?;
    let result = translator.declare("")?;
    translator.sequence(result, body)?;
    translator.code.push(Op::Return(result));
    let Translator { locals, code, .. } = translator;
    Ok(Function { name: head[0].to_owned(), params: head.len() - 1, locals, code })
}

struct Translator<'a> {
    signatures: &'a Signatures<'a>,
    /// Of the locals that are in use. A temporary's is empty.
    names: Vec<&'a str>,
    locals: usize,
    code: Vec<Op>,
}

impl<'a> Translator<'a> {
    fn declare(&mut self, name: &'a str) -> Result<Local> {
        self.names.push(name);
        self.locals = self.locals.max(self.names.len());
        ensure!(self.locals <= MAX_LOCALS, "more than {MAX_LOCALS} values are needed at once");
        Ok(self.names.len() - 1)
    }

    fn variable(&self, name: &Value) -> Result<Local> {
        let found = self.names.iter().rposition(|&it| Some(it) == name.as_symbol());
        found.with_context(|| format!("`{name}` is not a variable"))
    }

    /// A `let` lasts to the end of its sequence.
    fn sequence(&mut self, to: Local, body: &[&'a Value]) -> Result<()> {
        let outer = self.names.len();
        self.code.push(Op::Nil(to));
        for &form in body {
            match application(form).as_ref().map(|(operator, rest)| (*operator, &rest[..])) {
                Some(("let", &[name, value])) => {
                    let local = self.declare("")?;
                    self.expression(local, value)?;
                    self.names[local] =
                        name.as_symbol().with_context(|| format!("`{name}` is not a name"))?;
                }
                _ => self.expression(to, form)?,
            }
        }
        self.names.truncate(outer);
        Ok(())
    }

    /// Evaluates `forms` into consecutive temporaries, for the next operation. Returns the first.
    fn operands(&mut self, forms: &[&'a Value]) -> Result<Local> {
        let first = self.names.len();
        for form in forms {
            let local = self.declare("")?;
            self.expression(local, form)?;
        }
        self.names.truncate(first);
        Ok(first)
    }

    fn two(&mut self, forms: &[&'a Value]) -> Result<[Local; 2]> {
        self.operands(forms).map(|first| [first, first + 1])
    }

    fn expression(&mut self, to: Local, form: &'a Value) -> Result<()> {
        let op = match (form.as_i64(), application(form)) {
            (Some(number), _) => Op::Number(to, number),
            (_, Some((operator, rest))) => return self.apply(to, operator, &rest),
            _ if form.as_symbol() == Some("nil") => Op::Nil(to),
            _ => Op::Move(to, self.variable(form)?),
        };
        self.code.push(op);
        Ok(())
    }

    fn apply(&mut self, to: Local, operator: &str, rest: &[&'a Value]) -> Result<()> {
        let op = match (operator, rest) {
            ("+", [_, _]) => Op::Add(to, self.two(rest)?),
            ("-", [_, _]) => Op::Subtract(to, self.two(rest)?),
            ("cons", [_, _]) => Op::Cons(to, self.two(rest)?),
            ("car" | "cdr", [_]) => {
                Op::Field(to, self.operands(rest)?, usize::from(operator == "cdr"))
            }
            ("set", &[name, value]) => {
                self.expression(to, value)?;
                Op::Move(self.variable(name)?, to)
            }
            ("if", &[test, then, otherwise]) => return self.choice(to, test, [then, otherwise]),
            ("while", &[test, ref body @ ..]) => return self.repetition(to, test, body),
            _ => {
                let count = rest.len();
                let Some(callee) = self.signatures.iter().position(|&it| it == (operator, count))
                else {
                    bail!("there is no `{operator}` of {count} arguments");
                };
                Op::Call { result: to, callee, first: self.operands(rest)?, count }
            }
        };
        self.code.push(op);
        Ok(())
    }

    fn choice(
        &mut self,
        to: Local,
        test: &'a Value,
        [then, otherwise]: [&'a Value; 2],
    ) -> Result<()> {
        let branch = self.jump_unless(test)?;
        self.expression(to, then)?;
        let jump = self.code.len();
        self.code.push(Op::Jump(0));
        self.land(branch);
        self.expression(to, otherwise)?;
        self.land(jump);
        Ok(())
    }

    fn repetition(&mut self, to: Local, test: &'a Value, body: &[&'a Value]) -> Result<()> {
        let start = self.code.len();
        self.code.push(Op::Loop);
        let branch = self.jump_unless(test)?;
        self.sequence(to, body)?;
        self.code.push(Op::Jump(start));
        self.land(branch);
        self.code.push(Op::Nil(to));
        Ok(())
    }

    /// Returns the position of the jump, which has no target yet.
    fn jump_unless(&mut self, test: &'a Value) -> Result<usize> {
        let op = match application(test) {
            Some(("<", sides)) if sides.len() == 2 => Op::JumpUnlessLess(self.two(&sides)?, 0),
            _ => Op::JumpUnlessPair(self.operands(&[test])?, 0),
        };
        self.code.push(op);
        Ok(self.code.len() - 1)
    }

    /// Has a jump lead to the next operation.
    fn land(&mut self, jump: usize) {
        let next = self.code.len();
        if let Op::Jump(to) | Op::JumpUnlessLess(_, to) | Op::JumpUnlessPair(_, to) =
            &mut self.code[jump]
        {
            *to = next;
        }
    }
}
