//! The names that compilers and linkers give a C function.

use crate::{Answer, Convention, Dialect, Return, Rule, RuleSet, Signature};

impl Convention {
    /// Whether its symbols end in the bytes of the arguments, as `_f@8` does.
    pub fn counts_bytes_in_names(self, dialect: Dialect) -> bool {
        self.row().symbol_separator.is_some() && !dialect.follows(Answer::NamesUndecorated)
    }

    /// Splits a name such as `_f@8`, `f@8`, `@f@8` or `f@@8` into what comes before the count without a convention's own
    /// marks, that convention, and the count. A leading underscore may be part of the name, and stays.
    pub fn of_decorated_name(name: &str) -> Option<(&str, Self, u16)> {
        Self::ALL.into_iter().find_map(|convention| {
            let row = convention.row();
            let (front, digits) = name.rsplit_once(row.symbol_separator?)?;
            let bytes = digits.parse::<u16>().ok().filter(|bytes| bytes % 4 == 0)?;
            let stem = front.strip_prefix(row.symbol_prefix.trim_start_matches('_'))?;
            (!stem.is_empty() && !stem.contains('@')).then_some((stem, convention, bytes))
        })
    }
}

impl Signature {
    /// The `N` of `_f@N`. It is not the popped count: it includes register arguments, and no hidden pointer.
    pub fn decoration_bytes(&self, dialect: Dialect) -> u32 {
        self.arguments.iter().map(|ty| ty.size(dialect).next_multiple_of(4)).sum()
    }

    /// The object-file symbol of a C function called `name`.
    pub fn symbol(&self, name: &str, dialect: Dialect) -> String {
        if dialect.follows(Answer::NamesUndecorated) {
            return name.to_owned();
        }
        let row = self.effective_convention().row();
        let suffix = row.symbol_separator.map(|separator| format!("{separator}{}", self.decoration_bytes(dialect)));
        format!("{}{name}{}", row.symbol_prefix, suffix.unwrap_or_default())
    }

    /// The name that the dialect's linker exports for `__declspec(dllexport)`, with no .def file.
    pub fn export_name(&self, name: &str, dialect: Dialect) -> String {
        let (symbol, row) = (self.symbol(name, dialect), self.effective_convention().row());
        let keeps_underscore = row.symbol_separator.is_some() && dialect.follows(Answer::StdcallKeepsUnderscore);
        if row.symbol_prefix == "_" && !keeps_underscore && symbol != name { symbol[1..].into() } else { symbol }
    }

    /// The rules that its exported name depends on.
    pub fn name_rules(&self, dialect: Dialect) -> RuleSet {
        let (row, mut rules) = (self.effective_convention().row(), RuleSet::only(Rule::NameDecoration));
        if self.effective_convention().counts_bytes_in_names(dialect) {
            let has_hidden_pointer = self.result.is_some() && matches!(self.place(dialect).result, Return::Memory(_));
            rules.extend((row.symbol_prefix == "_").then_some(Rule::NameStdcall));
            rules.extend((!self.arguments.is_empty()).then_some(Rule::NameByteCount));
            rules.extend(has_hidden_pointer.then_some(Rule::NameHiddenPointer));
        }
        rules
    }

    /// Every name under which a DLL may export it: the plain one, then each linker's decoration.
    pub fn export_names(&self, name: &str, dialect: Dialect) -> Vec<String> {
        let (symbol, convention) = (self.symbol(name, dialect), self.effective_convention());
        let mut names = vec![name.to_owned()];
        if convention.counts_bytes_in_names(dialect) && convention.row().symbol_prefix == "_" {
            names.push(symbol[1..].to_owned());
        }
        names.extend(Some(symbol).filter(|symbol| symbol != name));
        names
    }
}
