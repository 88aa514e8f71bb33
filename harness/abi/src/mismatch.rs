//! What a wrong pop says about the callee.

use crate::{Convention, Dialect, Signature};

impl Signature {
    /// The conventions in which a function with these arguments pops `popped` bytes, simplest first.
    pub fn conventions_popping(&self, dialect: Dialect, popped: i32) -> Vec<Convention> {
        let pops = |convention: &Convention| {
            let free_of_dots = Self { fixed: None, ..self.with_convention(*convention) };
            // One argument too many pops what thiscall would, so that is believed only if there could be a `this`.
            let is_usual = *convention != Convention::Thiscall || free_of_dots.unpromised(dialect).is_none();
            is_usual && i64::from(free_of_dots.place(dialect).popped) == i64::from(popped)
        };
        let mut fitting: Vec<Convention> = Convention::all_in(dialect).filter(pops).collect();
        if fitting.iter().any(|convention| !convention.row().is_rare) {
            fitting.retain(|convention| !convention.row().is_rare);
        }
        fitting
    }

    /// A sentence such as "declared cdecl, but it popped 12 bytes: it looks like stdcall".
    pub fn diagnose_pop(&self, dialect: Dialect, popped: i32) -> String {
        let declared = self.effective_convention();
        let fitting: Vec<&str> = self.conventions_popping(dialect, popped).into_iter().map(Convention::name).collect();
        let opening = format!("declared {declared}, but it popped {popped} bytes");
        if !fitting.is_empty() {
            format!("{opening}: it looks like {}", fitting.join(" or "))
        } else if u16::try_from(popped).is_ok() {
            let expected = self.place(dialect).popped;
            format!("{opening}, not {expected}: no convention does that, so it may take other arguments")
        } else {
            format!("declared {declared}, but it came back with a wild ESP, {popped} bytes from where it was")
        }
    }
}
