//! The mechanical changes that can be made to a line of C or of AT&T assembly.

use std::collections::HashSet;
use std::ops::Range;

use regex::Regex;

/// A change to one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutation {
    /// The line's number, from 1.
    pub line: usize,
    /// Which of that line's mutations it is, from 1.
    pub number: usize,
    /// What sort of change it is.
    pub kind: &'static str,
    /// The bytes of the file that it replaces.
    pub range: Range<usize>,
    /// What it puts there.
    pub replacement: String,
}

impl Mutation {
    /// The whole file, changed.
    pub fn apply(&self, text: &str) -> String {
        [&text[..self.range.start], &self.replacement, &text[self.range.end..]].concat()
    }
}

/// A kind, a pattern whose first group is replaced, and what replaces it. `+N` adds N to a number.
type Operator = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const C: &[Operator] = &[
    ("statement", r"^\s*((?:break|goto \w+|abort\(\)|[\w*(][^;{}]*(?:[^=!<>]=[^=]|\+=|-=)[^;{}]*|[\w>-]+ ?\([^;{}]*\));)", ";"),
    ("constant", r"\b(\d+|0x[[:xdigit:]]+)\b", "+1"),
    ("constant", r"\b(FFI_SIZEOF_ARG)\b", "8"),
    ("constant", r"= (X86_RET_(?:INT32|FLOAT|SINT8|UINT16|STRUCT_2B|STRUCTARG));", "X86_RET_VOID"),
    ("constant", r"= (X86_RET_(?:VOID|INT64|SINT16|UINT8|STRUCT_1B));", "X86_RET_INT32"),
    ("constant", r"= (X86_RET_(?:DOUBLE|LDOUBLE));", "X86_RET_FLOAT"),
    ("constant", r"(?:case|==|!=) (FFI_TYPE_\w+)", "FFI_TYPE_LAST + 1"),
    ("constant", r"(?:case|==) (FFI_(?:STDCALL|THISCALL|FASTCALL|MS_CDECL))\b", "FFI_LAST_ABI"),
    ("operator", r" (==) ", "!="), ("operator", r" (!=) ", "=="), ("operator", r" (<) ", "<="),
    ("operator", r" (<=) ", "<"), ("operator", r" (>) ", ">="), ("operator", r" (>=) ", ">"),
    ("operator", r" (&&) ", "||"), ("operator", r" (\|\|) ", "&&"), ("operator", r" (\+=) ", "="),
    ("operator", r" (\+) ", "-"), ("operator", r" (-) ", "+"), ("operator", r" (\|) ", "&"),
    ("operator", r" (<<) ", ">>"), ("operator", r"\w (\*) \w", "+"), ("operator", r"narg_reg(\+\+)", ""),
    ("size", r"\(([SU]INT8) \*", "UINT16"), ("size", r"\(([SU]INT16) \*", "UINT8"),
    ("size", r"\((UINT32|ffi_arg|unsigned) \*", "UINT16"), ("size", r"valp, (z)\)", "za"), ("size", r"\+= (za);", "z"),
    ("register", r"\b(R_ECX)\b", "R_EDX"), ("register", r"\b(R_EDX)\b", "R_EAX"), ("register", r"\b(R_EAX)\b", "R_ECX"),
];

#[rustfmt::skip]
const ASSEMBLY: &[Operator] = &[
    ("statement", r"^\t((?:mov|lea|add|sub|and|shr|f|call|jmp|pop|ret)\w*(?:[ \t]+[^;\\]*[^;\\\s])?)", "nop"),
    ("constant", r"[\s+$(](\d+)\b", "+4"),
    ("constant", r"\$(X86_RET_TYPE_MASK)", "7"), ("constant", r"\$(X86_RET_POP_SHIFT)", "3"),
    ("constant", r"[\s$](closure_FS)\b", "closure_FS-4"),
    ("operator", r"\b(addl)\b", "subl"), ("operator", r"\b(subl)\b", "addl"), ("operator", r"\b(shrl)\b", "shll"),
    ("operator", r"\b(andl)\b", "orl"), ("operator", r"\b(movs)[bw]l\b", "movz"), ("operator", r"\b(movz)[bw]l\b", "movs"),
    ("size", r"\bf(?:ld|stp)(s)\b", "l"), ("size", r"\bf(?:ld|stp)(l)\b", "s"), ("size", r"\bf(?:ld|stp)(t)\b", "l"),
    ("size", r"\bmov[sz](bl\s+%al)", "wl %ax"), ("size", r"\bmov[sz](wl\s+%ax)", "bl %al"),
    ("size", r"\b(movb\s+%al)", "movw %ax"), ("size", r"\b(movw\s+%ax)", "movl %eax"),
    ("size", r"\b(movl?\s+%eax), \w*\(", "movw %ax"), ("size", r"\b(movl\s+%edx), \w*\(", "movw %dx"),
    ("register", r"(%eax)", "%edx"), ("register", r"(%edx)", "%ecx"), ("register", r"(%ecx)", "%eax"),
    ("register", r"(%ebx)", "%esi"), ("register", r"(%ebp)", "%ebx"),
];

/// Every mutation of a file, in order. Comments and preprocessor conditions are left alone.
pub fn mutations(file: &str, text: &str) -> Vec<Mutation> {
    let compile = |pattern: &str| Regex::new(pattern).expect("the patterns are fixed");
    let operators = if file.ends_with(".S") { ASSEMBLY } else { C };
    let operators: Vec<_> = operators.iter().map(|(kind, pattern, new)| (*kind, compile(pattern), *new)).collect();
    let blank = |comment: &regex::Captures<'_>| comment[0].replace(|letter: char| letter != '\n', " ");
    let code = compile(r"(?s)/\*[[:ascii:]]*?\*/").replace_all(text, blank);
    let is_left_alone = compile(r"^\s*(#\s*(if|el|end|inc|undef|error|pragma)|\.)");

    let (mut mutations, mut start) = (Vec::new(), 0);
    for (line, content) in (1..).zip(code.split_inclusive('\n')) {
        let mut seen = HashSet::new();
        for (kind, pattern, new) in operators.iter().filter(|_| !is_left_alone.is_match(content)) {
            for old in pattern.captures_iter(content).filter_map(|captures| captures.get(1)) {
                let (range, replacement) = (start + old.start()..start + old.end(), replace(old.as_str(), new));
                if seen.insert((range.clone(), replacement.clone())) {
                    mutations.push(Mutation { line, number: seen.len(), kind, range, replacement });
                }
            }
        }
        start += content.len();
    }
    mutations
}

fn replace(old: &str, new: &str) -> String {
    let number = old.strip_prefix("0x").map_or_else(|| old.parse::<u64>(), |digits| u64::from_str_radix(digits, 16));
    match (new.strip_prefix('+').map(str::parse::<u64>), number) {
        (Some(Ok(step)), Ok(number)) => (number + step).to_string(),
        _ => new.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mutants(file: &str, text: &str) -> Vec<String> {
        mutations(file, text).iter().map(|mutation| mutation.apply(text)).collect()
    }

    #[test]
    fn c_is_changed_outside_its_comments() {
        assert_eq!(
            mutants("a.c", "a += 4; /* 1 + 2 */"),
            ["; /* 1 + 2 */", "a += 5; /* 1 + 2 */", "a = 4; /* 1 + 2 */"]
        );
    }

    #[test]
    fn assembly_has_its_sizes_and_registers_changed() {
        assert_eq!(mutants("a.S", "\tfstps\t(%ecx)\n"), ["\tnop\n", "\tfstpl\t(%ecx)\n", "\tfstps\t(%eax)\n"]);
    }
}
