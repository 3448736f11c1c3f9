//! The language. Every value is a 64-bit integer, and variables start at zero.
//!
//! ```text
//! function    (fn name (parameter...) expression...)      the last function is the one that is run
//! expression  number | variable | (set variable x) | (+ x y) | (- x y) | (* x y) | (^ x y) | (% x y)
//!             (if (< x y) then else) | (while (< x y) expression...) | (name expression...)
//! ```
//!
//! `%` is unsigned, and `(% x 0)` is `x`. A function may call itself and those above it.

use anyhow::{Context, Result, bail, ensure};

/// As many as are passed in registers.
pub const MAX_PARAMS: usize = 6;

pub type Program = Vec<Function>;

pub struct Function {
    pub name: String,
    pub params: usize,
    /// The parameters come first.
    pub variables: usize,
    pub body: Vec<Expr>,
}

pub enum Expr {
    Number(i64),
    Get(usize),
    Set(usize, Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    If { less: Box<[Expr; 2]>, arms: Box<[Expr; 2]> },
    While { less: Box<[Expr; 2]>, body: Vec<Expr> },
    Call(usize, Vec<Expr>),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Xor,
    Remainder,
}

pub fn parse(text: &str) -> Result<Program> {
    let spaced = text.replace('(', " ( ").replace(')', " ) ");
    let lines = spaced.lines().map(|line| line.split(';').next().unwrap_or(line)).zip(1..);
    let tokens = lines.flat_map(|(code, line)| code.split_whitespace().map(move |it| (it, line)));
    let mut parser = Parser { tokens: tokens.collect(), ..Parser::default() };
    parser.tokens.reverse();
    while !parser.tokens.is_empty() {
        parser.function().with_context(|| format!("line {}", parser.line))?;
    }
    ensure!(
        parser.program.last().is_some_and(|it| it.params == 1),
        "the last function must have one parameter"
    );
    Ok(parser.program)
}

#[derive(Default)]
struct Parser<'a> {
    /// With their lines. The next is last.
    tokens: Vec<(&'a str, usize)>,
    line: usize,
    program: Program,
    variables: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    fn function(&mut self) -> Result<()> {
        self.expect(&["(", "fn"])?;
        let name = self.next()?.to_owned();
        self.expect(&["("])?;
        self.variables = self.until_closed(Self::next)?;
        let (params, index) = (self.variables.len(), self.program.len());
        ensure!(params <= MAX_PARAMS, "`{name}` has more than {MAX_PARAMS} parameters");
        self.program.push(Function { name, params, variables: 0, body: Vec::new() });
        self.program[index].body = self.until_closed(Self::expr)?;
        self.program[index].variables = self.variables.len();
        Ok(())
    }

    fn expr(&mut self) -> Result<Expr> {
        match self.next()? {
            "(" => {}
            ")" => bail!("expected an expression"),
            word => {
                return Ok(word
                    .parse()
                    .map_or_else(|_| Expr::Get(self.variable(word)), Expr::Number));
            }
        }
        Ok(match self.next()? {
            "+" => Expr::Binary(Operator::Add, self.pair()?),
            "-" => Expr::Binary(Operator::Subtract, self.pair()?),
            "*" => Expr::Binary(Operator::Multiply, self.pair()?),
            "^" => Expr::Binary(Operator::Xor, self.pair()?),
            "%" => Expr::Binary(Operator::Remainder, self.pair()?),
            "if" => Expr::If { less: self.less()?, arms: self.pair()? },
            "while" => Expr::While { less: self.less()?, body: self.until_closed(Self::expr)? },
            "set" => {
                let (name, value) = (self.next()?, self.expr()?);
                self.expect(&[")"])?;
                Expr::Set(self.variable(name), value.into())
            }
            name => {
                let arguments = self.until_closed(Self::expr)?;
                let fits = |it: &Function| it.name == name && it.params == arguments.len();
                let callee = self.program.iter().position(fits);
                let count = arguments.len();
                Expr::Call(
                    callee.with_context(|| format!("no `{name}` takes {count} arguments"))?,
                    arguments,
                )
            }
        })
    }

    fn less(&mut self) -> Result<Box<[Expr; 2]>> {
        self.expect(&["(", "<"])?;
        self.pair()
    }

    fn pair(&mut self) -> Result<Box<[Expr; 2]>> {
        self.until_closed(Self::expr)?.try_into().ok().context("expected two operands")
    }

    fn variable(&mut self, name: &'a str) -> usize {
        self.variables.iter().position(|&known| known == name).unwrap_or_else(|| {
            self.variables.push(name);
            self.variables.len() - 1
        })
    }

    fn until_closed<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while self.tokens.pop_if(|(token, _)| *token == ")").is_none() {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn expect(&mut self, tokens: &[&str]) -> Result<()> {
        for &token in tokens {
            ensure!(self.next()? == token, "expected `{token}`");
        }
        Ok(())
    }

    fn next(&mut self) -> Result<&'a str> {
        let (token, line) = self.tokens.pop().context("the text ends too soon")?;
        self.line = line;
        Ok(token)
    }
}
