//! The tokens of a body. A line end is a token too: nothing here skips one unasked.

use crate::mir::diagnostic::{Fault, Parsed, fail};

/// A byte that may be in a register's name.
const NAME: u8 = 1;
/// One that may be in any other word.
const WORD: u8 = 2;
const BLANK: u8 = 4;
/// One that [`Cursor::opaque`] must look at.
const MARK: u8 = 8;

const BYTE_KINDS: [u8; 256] = {
    let mut kinds = [0; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'$') {
            kinds[byte as usize] = NAME | WORD;
        } else if matches!(byte, b' ' | b'\t') {
            kinds[byte as usize] = BLANK;
        } else {
            kinds[byte as usize] = MARK;
        }
        byte += 1;
    }
    kinds[b'.' as usize] = WORD;
    kinds
};

#[derive(Clone, Copy)]
pub(in crate::mir) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// The next byte. The text seems to end in a newline.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The text between an earlier state and this one.
    #[inline]
    pub fn since(&self, earlier: Self) -> &'a str {
        &self.text[earlier.at..self.at]
    }

    #[inline]
    pub fn looking_at(&self, text: &str) -> bool {
        self.text.as_bytes().get(self.at..self.at + text.len()) == Some(text.as_bytes())
    }

    /// Takes `text` if it comes next.
    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.looking_at(text);
        if found {
            self.at += text.len();
        }
        found
    }

    /// Takes `text` and the blanks around it, if it comes next.
    // Inlined, the comparison is with a constant.
    #[inline(always)]
    pub fn eat_token(&mut self, text: &str) -> bool {
        self.skip_blanks();
        let found = self.eat(text);
        if found {
            self.skip_blanks();
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, text: &str) -> Parsed<'a, ()> {
        if self.eat_token(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Fault<'a> {
        match self.rest().split([' ', '\n']).next().filter(|found| !found.is_empty()) {
            Some(found) => Fault::new(found, format!("expected {what}, found `{found}`")),
            None if self.at == self.text.len() => {
                Fault::new(self.rest(), format!("expected {what}; is the file cut short?"))
            }
            None => Fault::new(&self.rest()[..0], format!("expected {what}")),
        }
    }

    /// Skips blanks and comments, up to the end of the line at most.
    #[inline]
    pub fn skip_blanks(&mut self) {
        self.skip_while(|kind| kind & BLANK != 0);
        if matches!(self.peek(), b';' | b'/') {
            self.skip_comments();
        }
    }

    #[cold]
    fn skip_comments(&mut self) {
        while self.skip_comment() {
            self.skip_while(|kind| kind & BLANK != 0);
        }
    }

    fn skip_comment(&mut self) -> bool {
        let mut rest = self.rest().bytes();
        let length = if self.peek() == b';' {
            Some(self.line().len())
        } else if self.looking_at("/*") {
            let mut previous = 0;
            let end = rest.position(|byte| {
                byte == b'\n' || (std::mem::replace(&mut previous, byte) == b'*' && byte == b'/')
            });
            end.filter(|&end| self.peek_at(end) == b'/').map(|end| end + 1)
        } else {
            None
        };
        self.at += length.unwrap_or(0);
        length.is_some()
    }

    /// What is left of the line.
    fn line(&self) -> &'a str {
        let rest = self.rest();
        &rest[..memchr::memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())]
    }

    /// Goes to the next line that has anything on it, and says if there is one.
    #[inline]
    pub fn next_line(&mut self) -> bool {
        self.skip_blanks();
        while self.eat_token("\n") {}
        self.at < self.text.len()
    }

    #[inline]
    pub fn at_line_end(&self) -> bool {
        self.peek() == b'\n'
    }

    #[inline]
    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        let mut at = self.at;
        let bytes = self.text.as_bytes();
        while bytes.get(at).is_some_and(|&byte| wanted(BYTE_KINDS[usize::from(byte)])) {
            at += 1;
        }
        self.at = at;
    }

    #[inline]
    fn take(&mut self, start: usize, wanted: u8) -> &'a str {
        self.skip_while(|kind| kind & wanted != 0);
        &self.text[start..self.at]
    }

    /// Takes a word, which may be empty.
    #[inline]
    pub fn word(&mut self) -> &'a str {
        self.take(self.at, WORD)
    }

    /// Takes the `$` or `%` that comes next and the name after it, which a dot ends.
    #[inline]
    pub fn register_name(&mut self) -> &'a str {
        self.at += 1;
        self.take(self.at - 1, NAME)
    }

    /// Takes a decimal number, unless there is none or it is too large.
    #[inline]
    pub fn decimal(&mut self) -> Option<u64> {
        let (mut length, mut value) = (0, 0_u64);
        while let digit @ b'0'..=b'9' = self.peek_at(length) {
            value = value.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
            length += 1;
        }
        self.at += length;
        (length > 0).then_some(value)
    }

    pub fn number<T: TryFrom<u64>>(&mut self) -> Parsed<'a, T> {
        let start = *self;
        match self.decimal().map(T::try_from) {
            Some(Ok(number)) => Ok(number),
            Some(Err(_)) => fail!(self.since(start), "this number is too large"),
            None => Err(self.expected("a number")),
        }
    }

    /// Takes text that need not be understood, up to a `,`, `:` or comment outside brackets and
    /// strings, or to the end of the line.
    pub fn opaque(&mut self) -> Parsed<'a, &'a str> {
        let (start, mut depth) = (*self, 0_usize);
        loop {
            self.skip_while(|kind| kind & MARK == 0);
            match self.peek() {
                b'\n' if depth > 0 => fail!(self.since(start), "a bracket here is never closed"),
                b'\n' => break,
                b',' | b':' | b';' | b'{' if depth == 0 => break,
                b'/' if depth == 0 && self.looking_at("/*") => break,
                b'"' => self.skip_to_closing_quote()?,
                b'!' if self.peek_at(1) == b'{' => (self.at, depth) = (self.at + 1, depth + 1),
                b'(' | b'<' | b'{' => depth += 1,
                b')' | b'>' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.at += 1;
        }
        Ok(self.since(start).trim_ascii_end())
    }

    /// A quote inside a string is written `\22`, so the next one is its end.
    fn skip_to_closing_quote(&mut self) -> Parsed<'a, ()> {
        match memchr::memchr2(b'"', b'\n', &self.rest().as_bytes()[1..]) {
            Some(length) if self.peek_at(length + 1) == b'"' => self.at += length + 1,
            _ => fail!(self.line(), "this string is never closed"),
        }
        Ok(())
    }

    /// Takes one or more [`Self::opaque`] items and the commas between them.
    pub fn opaque_list(&mut self) -> Parsed<'a, &'a str> {
        let start = *self;
        loop {
            if self.opaque()?.is_empty() {
                return Err(self.expected("something more"));
            }
            let list = self.since(start).trim_ascii_end();
            if !self.eat_token(",") {
                return Ok(list);
            }
        }
    }
}
