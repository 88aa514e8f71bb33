//! A kind of compiler, as data: its dialect, what it lacks, and its command lines. `toolchains/` has a file for each.

use std::sync::LazyLock;

use callconv_abi::{Convention, Dialect, Platform, Signature, Type};
use callconv_cases::{Feature, Features, Rules};
use serde::Deserialize;

macro_rules! built_in {
    ($($name:literal)*) => { [$(include_str!(concat!("../toolchains/", $name, ".toml"))),*] };
}

static BUILT_IN: LazyLock<Vec<Toolchain>> = LazyLock::new(|| {
    let files = built_in!(
        "gcc" "clang-gnu" "clang-msvc" "clang-cl" "cl" "rustc-gnu" "rustc-msvc" "gcc-sysv" "clang-sysv" "rustc-sysv"
    );
    files.map(|text| toml_edit::de::from_str(text).expect("a test reads every built-in toolchain")).into()
});

/// A kind of compiler. In a command line, blanks divide the words.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Toolchain {
    /// What `--cc` and reports call it.
    pub name: String,
    /// A shorter name, for where its platform is already chosen.
    alias: Option<String>,
    /// The dialect of its target.
    pub dialect: Dialect,
    pub(crate) language: Language,
    /// The programs to look for, in order.
    pub(crate) programs: Vec<String>,
    /// Without a path, no earlier major version is taken.
    pub(crate) oldest: Option<u32>,
    /// What the `cc` crate takes it for. Only a toolchain with a family can be named by `CC`.
    pub(crate) family: Option<Family>,
    /// Its rank among the compilers that speak for the dialect, from 1.
    pub(crate) reference: Option<u32>,
    /// The last major version that is known to answer each disputed rule as the model does.
    pub(crate) settles_disputes_until: Option<u32>,
    /// The conventions that it has, where that is not all of its dialect's.
    #[serde(default, deserialize_with = "Feature::deserialize_words")]
    conventions: Features,
    /// The other features of its dialect that it cannot express.
    #[serde(default, deserialize_with = "Feature::deserialize_words")]
    lacks: Features,
    #[serde(default)]
    refuses: Vec<Refusal>,
    /// The arguments that make it print its version.
    #[serde(default = "version_option")]
    pub(crate) version: String,
    /// What tells it from other programs of its name.
    #[serde(default)]
    pub(crate) requires: Vec<Requirement>,
    install: String,
    install_on_windows: Option<String>,
    /// The flags for each optimisation level.
    pub(crate) optimise: [String; 4],
    /// The other flags that decide what code it makes.
    pub(crate) flags: String,
    /// The flags that keep a library from needing any other.
    #[serde(default)]
    pub(crate) standalone: String,
    /// Whether `memcpy` and its like must come with the sources.
    #[serde(default)]
    pub(crate) lacks_c_runtime: bool,
    /// What ends a command line that makes `{library}`.
    pub(crate) library: String,
    /// What ends one that compiles the `{half}` of a reproducer's `{source}`. A frame pointer lets its caller outlive a
    /// wrong pop, and report it.
    pub(crate) object: String,
    /// How it links a reproducer, if it is one that does.
    pub(crate) reproducer: Option<Linking>,
}

fn version_option() -> String {
    "--version".into()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Language {
    /// And C++, for methods.
    C,
    Rust,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Family {
    Gcc,
    Clang,
    ClangCl,
    Cl,
}

/// Signatures that a compiler cannot express, though it has each of their features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Refusal {
    /// thiscall for a function that is no method.
    FreeThiscall,
    /// A packed struct that holds an over-aligned one.
    PackedOverAligned,
}

/// Run with `arguments`, the program must print each of `prints`, and perhaps the path of a folder.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Requirement {
    pub(crate) arguments: String,
    #[serde(default)]
    pub(crate) prints: Vec<String>,
    #[serde(default)]
    pub(crate) prints_a_folder: bool,
    /// The error. `{output}` stands for what it printed.
    pub(crate) otherwise: String,
}

/// The arguments that link `{inputs}` into a `{program}`, and into a `{library}`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Linking {
    pub(crate) program: String,
    pub(crate) library: String,
}

impl Toolchain {
    /// Those that come with callconv.
    pub fn built_in() -> &'static [Self] {
        &BUILT_IN
    }

    /// The built-in one with this name. On a given platform, `gcc` is that platform's.
    pub fn named(name: &str, platform: Platform) -> Option<&'static Self> {
        let has_alias = |it: &&Self| it.alias.as_deref() == Some(name) && it.dialect.platform() == platform;
        BUILT_IN.iter().find(has_alias).or_else(|| BUILT_IN.iter().find(|it| it.name == name))
    }

    /// Those that speak for a dialect, the best first. There is at least one.
    pub fn references(dialect: Dialect) -> Vec<&'static Self> {
        let mut all: Vec<_> = BUILT_IN.iter().filter(|it| it.dialect == dialect && it.reference.is_some()).collect();
        all.sort_by_key(|it| it.reference);
        all
    }

    /// What it can express.
    pub fn features(&self) -> Features {
        let of_runtimes = Feature::LastError | Feature::Nested | Feature::Threads | Feature::Repeat;
        let absent =
            if self.conventions.is_empty() { Features::empty() } else { Feature::CONVENTIONS - self.conventions };
        Rules::from(self.dialect).features() - of_runtimes - absent - self.lacks
    }

    /// Whether it can express a signature that uses only its features.
    pub(crate) fn can_express(&self, signature: &Signature) -> bool {
        let aligned = |ty: &Type| ty.as_record().is_some_and(|record| record.align().is_some());
        let packs_aligned =
            |ty: &Type| ty.as_record().is_some_and(|record| record.pack().is_some()) && ty.contains(&aligned);
        !self.refuses.iter().any(|refusal| match refusal {
            Refusal::FreeThiscall => signature.convention == Convention::Thiscall && !signature.method,
            Refusal::PackedOverAligned => signature.types().any(|ty| ty.contains(&packs_aligned)),
        })
    }

    /// Whether it takes cl's command lines.
    pub fn is_like_cl(&self) -> bool {
        matches!(self.family, Some(Family::Cl | Family::ClangCl))
    }

    /// The command that installs it on this machine.
    pub fn how_to_install(&self) -> &str {
        self.install_on_windows.as_ref().filter(|_| cfg!(windows)).unwrap_or(&self.install)
    }
}

/// The words of a command line, with each `{key}` replaced.
pub(crate) fn words(line: &str, values: &[(&str, &str)]) -> Vec<String> {
    let fill = |word: &str| {
        values.iter().fold(word.to_owned(), |word, (key, value)| word.replace(&format!("{{{key}}}"), value))
    };
    line.split_whitespace().map(fill).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_dialect_has_a_compiler_that_speaks_for_it_and_every_platform_one_that_links() {
        for dialect in Dialect::ALL {
            assert!(!Toolchain::references(dialect).is_empty(), "{dialect}");
            let links = |it: &Toolchain| it.reproducer.is_some() && it.dialect.platform() == dialect.platform();
            assert!(Toolchain::built_in().iter().any(links), "{dialect}");
        }
    }

    #[test]
    fn gcc_is_the_platforms_own() {
        let dialect = |platform| Toolchain::named("gcc", platform).unwrap().dialect;
        assert_eq!([Platform::Windows, Platform::Linux].map(dialect), [Dialect::Gnu, Dialect::Sysv]);
    }
}
