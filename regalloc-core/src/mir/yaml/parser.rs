//! From text to a [`Document`], by recursive descent.

use super::shortcuts::{self, PlainRegister};
use super::{Document, Entry, Kind, is_marker};
use crate::mir::diagnostic::{Parsed, fail, range_in};

/// Far deeper than any header, and shallow enough for any stack.
const MAX_DEPTH: usize = 64;
const USUAL_ENTRIES: usize = 256;

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Parsed<'a, Self> {
        let (entries, plain_registers) = (Vec::with_capacity(USUAL_ENTRIES), Vec::new());
        let mut parser = Parser { text, at: 0, line_start: 0, depth: 0, entries, plain_registers };
        parser.skip_markers();
        parser.block_map(&text[parser.at..parser.at])?;
        parser.skip_space();
        let closed = parser.at_marker();
        parser.skip_markers();
        if parser.at < text.len() {
            fail!(parser.rest(), "expected `---` to begin the next function");
        }
        Ok(Self { entries: parser.entries, plain_registers: parser.plain_registers, closed })
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    line_start: usize,
    depth: usize,
    entries: Vec<Entry<'a>>,
    plain_registers: Vec<PlainRegister<'a>>,
}

impl<'a> Parser<'a> {
    /// The byte at `at`. The text seems to end in newlines.
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn column(&self) -> usize {
        self.at - self.line_start
    }

    fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[from..]).map_or(self.text.len(), |n| from + n)
    }

    /// Whether `sign` comes next, and white space after it.
    fn at_sign(&self, sign: u8) -> bool {
        self.byte(self.at) == sign && self.byte(self.at + 1).is_ascii_whitespace()
    }

    fn at_marker(&self) -> bool {
        self.column() == 0 && is_marker(self.rest())
    }

    fn at_end(&self) -> bool {
        self.at == self.text.len() || self.at_marker()
    }

    /// Skips blanks, comments and line ends.
    #[inline]
    fn skip_space(&mut self) {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b' ' | b'\t') => self.at += 1,
                Some(b'\n') => (self.at, self.line_start) = (self.at + 1, self.at + 1),
                Some(b'#') => self.at = self.line_end(self.at),
                _ => return,
            }
        }
    }

    fn skip_markers(&mut self) {
        self.skip_space();
        while self.at_marker() {
            self.at += 3;
            self.skip_space();
        }
    }

    fn leaf(&mut self, key: &'a str, text: &'a str, kind: Kind) {
        self.entries.push(Entry { key, text, kind, descendants: 0 });
    }

    /// Adds a list or map. `contents` parses it and returns where its text ends.
    fn collection(
        &mut self,
        key: &'a str,
        kind: Kind,
        contents: impl FnOnce(&mut Self) -> Parsed<'a, usize>,
    ) -> Parsed<'a, ()> {
        if self.depth == MAX_DEPTH {
            fail!(self.rest(), "the header is nested more than {MAX_DEPTH} deep");
        }
        let (index, start) = (self.entries.len(), self.at);
        self.leaf(key, key, kind);
        self.depth += 1;
        let end = contents(self)?;
        self.depth -= 1;
        self.entries[index].text = &self.text[start..end];
        self.entries[index].descendants = (self.entries.len() - index - 1) as u32;
        Ok(())
    }

    /// Parses the entries of a list or map in block style, each of which starts a line at the
    /// current column. `entry` parses one, and `belongs` says if the next line is another.
    fn block(
        &mut self,
        belongs: impl Fn(&Self) -> bool,
        entry: impl Fn(&mut Self, usize) -> Parsed<'a, ()>,
    ) -> Parsed<'a, usize> {
        let indent = self.column();
        loop {
            entry(self, indent)?;
            let (end, line_start) = (self.at, self.line_start);
            self.skip_space();
            if !self.at_end() && (self.column() > indent || self.line_start == line_start) {
                fail!(self.rest(), "unexpected text; is it indented as it should be?");
            }
            if self.at_end() || self.column() < indent || !belongs(self) {
                (self.at, self.line_start) = (end, line_start);
                return Ok(end);
            }
        }
    }

    fn block_map(&mut self, key: &'a str) -> Parsed<'a, ()> {
        let entry = |parser: &mut Self, indent| {
            let key = parser.scalar(false)?;
            if !parser.at_sign(b':') {
                fail!(key, "expected `key: value`");
            }
            parser.at += 1;
            parser.block_value(key, indent, true)
        };
        self.collection(key, Kind::Map, |parser| parser.block(|_| true, entry))
    }

    fn block_list(&mut self, key: &'a str) -> Parsed<'a, ()> {
        let has_registers =
            self.depth == 1 && key == "registers" && self.column() == shortcuts::MARGIN;
        let item = |parser: &mut Self, indent| {
            if has_registers && parser.plain_registers() {
                return Ok(());
            }
            let dash = &parser.rest()[..1];
            parser.at += 1;
            parser.block_value(dash, indent, false)
        };
        self.collection(key, Kind::List, |parser| parser.block(|next| next.at_sign(b'-'), item))
    }

    /// Takes the plain registers that come next, and says if there are any.
    fn plain_registers(&mut self) -> bool {
        let length = shortcuts::registers(self.rest(), &mut self.plain_registers);
        self.at += length;
        self.line_start = self.text[..self.at].rfind('\n').map_or(0, |newline| newline + 1);
        length > 0
    }

    /// Parses what follows a `key:` or a `-` that stands at column `indent`.
    fn block_value(&mut self, key: &'a str, indent: usize, in_map: bool) -> Parsed<'a, ()> {
        let before = (self.at, self.line_start);
        self.skip_space();
        // A list may stand at the same column as its key.
        let least = indent + usize::from(!(in_map && self.at_sign(b'-')));
        if self.at_end() || self.column() < least {
            (self.at, self.line_start) = before;
            self.leaf(key, &self.rest()[..0], Kind::Scalar);
            return Ok(());
        }
        match self.byte(self.at) {
            b'[' | b'{' => self.flow_value(key),
            b'|' => {
                self.literal(key, indent);
                Ok(())
            }
            b'-' if self.at_sign(b'-') => self.block_list(key),
            b'>' | b'&' | b'*' | b'!' => {
                fail!(self.rest(), "YAML's anchors, tags and folded scalars are not supported")
            }
            _ => {
                let start = (self.at, self.line_start);
                let text = self.scalar(false)?;
                if self.at_sign(b':') && !(in_map && start.1 == before.1) {
                    (self.at, self.line_start) = start;
                    return self.block_map(key);
                }
                self.at = range_in(self.text, text).end;
                self.leaf(key, text, Kind::Scalar);
                Ok(())
            }
        }
    }

    /// Takes the lines after a `|` that are indented beyond `indent`.
    fn literal(&mut self, key: &'a str, indent: usize) {
        let start = self.line_end(self.at);
        let (mut end, mut line_end, mut margin) = (start, start, None);
        while line_end < self.text.len() {
            let line_start = line_end + 1;
            line_end = self.line_end(line_start);
            let line = &self.text[line_start..line_end];
            let content = line.trim_ascii_start();
            if content.is_empty() {
                continue;
            }
            let column = line.len() - content.len();
            if column <= indent || column < *margin.get_or_insert(column) {
                break;
            }
            if margin == Some(shortcuts::MARGIN) && end == start {
                line_end = self.line_end(shortcuts::skip_indented(self.text, line_start));
            }
            end = line_end;
        }
        self.at = end;
        self.leaf(key, &self.text[start..end], Kind::Literal);
    }

    fn flow_value(&mut self, key: &'a str) -> Parsed<'a, ()> {
        match self.byte(self.at) {
            b'[' => self.collection(key, Kind::List, |parser| parser.flow(b']')),
            b'{' => self.collection(key, Kind::Map, |parser| parser.flow(b'}')),
            b'-' if self.at_sign(b'-') => self.collection(key, Kind::List, Self::items_in_flow),
            _ => self.scalar(true).map(|text| self.leaf(key, text, Kind::Scalar)),
        }
    }

    /// YAML has no list in block style within a map in flow style, but llc prints and reads one.
    fn items_in_flow(&mut self) -> Parsed<'a, usize> {
        loop {
            let dash = &self.rest()[..1];
            self.at += 1;
            self.skip_space();
            self.flow_value(dash)?;
            let end = self.at;
            self.skip_space();
            if !self.at_sign(b'-') {
                return Ok(end);
            }
        }
    }

    /// Parses a list or map in flow style, brackets included.
    fn flow(&mut self, close: u8) -> Parsed<'a, usize> {
        let open = self.rest();
        loop {
            self.at += 1;
            self.skip_space();
            if self.byte(self.at) != close && !self.at_end() {
                let key = if close == b'}' { self.flow_key()? } else { &open[..0] };
                self.flow_value(key)?;
                self.skip_space();
            }
            match self.byte(self.at) {
                b',' => {}
                byte if byte == close => {
                    self.at += 1;
                    return Ok(self.at);
                }
                _ if self.at_end() => fail!(open, "this is never closed; is the file cut short?"),
                _ => fail!(self.rest(), "expected `,` or `{}`", char::from(close)),
            }
        }
    }

    fn flow_key(&mut self) -> Parsed<'a, &'a str> {
        let key = self.scalar(true)?;
        if self.byte(self.at) != b':' {
            fail!(key, "expected `key: value`");
        }
        self.at += 1;
        self.skip_space();
        Ok(key)
    }

    /// Takes a scalar as written, and the blanks after it.
    #[inline]
    fn scalar(&mut self, in_flow: bool) -> Parsed<'a, &'a str> {
        let start = self.at;
        if let quote @ (b'\'' | b'"') = self.byte(start) {
            return self.quoted(quote);
        }
        let mut at = start;
        loop {
            match self.byte(at) {
                b'\n' => break,
                b',' | b'[' | b']' | b'{' | b'}' if in_flow => break,
                b':' if self.byte(at + 1).is_ascii_whitespace() => break,
                b'#' if at > start && self.byte(at - 1).is_ascii_whitespace() => break,
                _ => at += 1,
            }
        }
        self.at = at;
        Ok(self.text[start..at].trim_ascii_end())
    }

    fn quoted(&mut self, quote: u8) -> Parsed<'a, &'a str> {
        let start = self.at;
        self.at += 1;
        loop {
            match self.text.as_bytes().get(self.at) {
                None => fail!(&self.text[start..], "this is never closed; is the file cut short?"),
                Some(b'\\') if quote == b'"' => self.at += 2,
                Some(b'\'') if quote == b'\'' && self.byte(self.at + 1) == quote => self.at += 2,
                Some(&byte) if byte == quote => break,
                Some(_) => self.at += 1,
            }
        }
        self.at += 1;
        let text = &self.text[start..self.at];
        while self.byte(self.at) == b' ' {
            self.at += 1;
        }
        Ok(text)
    }
}
