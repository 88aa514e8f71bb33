//! A toolchain's command lines.

use serde::Deserialize;

/// Words, divided and quoted as for a POSIX shell. A `{key}` in one stands for a value, which never divides it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct CommandLine(Vec<String>);

impl TryFrom<String> for CommandLine {
    type Error = shell_words::ParseError;

    fn try_from(line: String) -> Result<Self, Self::Error> {
        shell_words::split(&line).map(Self)
    }
}

impl CommandLine {
    pub(crate) fn of(word: &str) -> Self {
        Self(vec![word.to_owned()])
    }

    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.0.iter().any(|word| word.contains(text))
    }

    pub(crate) fn words(&self, values: &[(&str, &str)]) -> Vec<String> {
        self.0.iter().map(|word| fill(word, values)).collect()
    }
}

/// The word with each `{key}` replaced.
pub(crate) fn fill(word: &str, values: &[(&str, &str)]) -> String {
    values.iter().fold(word.to_owned(), |word, (key, value)| word.replace(&format!("{{{key}}}"), value))
}
