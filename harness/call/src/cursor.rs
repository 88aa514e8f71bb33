//! A place in a short text, for the two small grammars here.

/// Text that is being read. Its methods skip the blanks before what they read.
pub(crate) struct Cursor<'a> {
    whole: &'a str,
    pub rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { whole: text, rest: text }
    }

    /// Takes `prefix`, in either case, if it comes next.
    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest = self.rest.trim_start();
        let split = self.rest.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix));
        split.map(|(_, rest)| self.rest = rest).is_some()
    }

    pub fn expect(&mut self, prefix: &str) -> Result<(), String> {
        if self.eat(prefix) { Ok(()) } else { Err(self.expected(&format!("`{prefix}`"))) }
    }

    /// Takes a name or a number, which may be empty.
    pub fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let length = rest.find(|c: char| !c.is_alphanumeric() && !"_.+-".contains(c)).unwrap_or(rest.len());
        self.rest = &rest[length..];
        &rest[..length]
    }

    pub fn character(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let first = characters.next();
        self.rest = characters.as_str();
        first
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.trim_start().is_empty()
    }

    pub fn finish(&self) -> Result<(), String> {
        if self.is_at_end() { Ok(()) } else { Err(self.expected("the end")) }
    }

    pub fn expected(&self, what: &str) -> String {
        let rest = self.rest.trim_start();
        let column = self.whole[..self.whole.len() - rest.len()].chars().count() + 1;
        match rest.chars().take(20).collect::<String>() {
            found if found.is_empty() => format!("column {column}: expected {what}, but the text ends"),
            found => format!("column {column}: expected {what}, but found `{found}`"),
        }
    }
}
