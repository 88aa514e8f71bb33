//! A kind of compiler, as data: its dialect, what it lacks, and its command lines. `toolchains/` has a file for each
//! built-in one, and docs/toolchains.md defines the form.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use callconv_abi::{Dialect, Platform, Signature};
use callconv_cases::{Feature, Features, Rules};
use serde::Deserialize;
use toml_edit::DocumentMut;

use crate::Error;
use crate::command_line::{CommandLine, fill};
use crate::languages::{Language, generator};
use crate::shapes::Shape;

macro_rules! built_in {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../toolchains/", $name, ".toml")))),*] };
}

const FILES: &[(&str, &str)] = built_in!(
    "gcc" "clang-gnu" "clang-msvc" "clang-cl" "cl" "rustc-gnu" "rustc-msvc" "zig" "fpc"
    "gcc-sysv" "clang-sysv" "rustc-sysv" "zig-sysv"
);

static BUILT_IN: LazyLock<Vec<Toolchain>> = LazyLock::new(|| {
    FILES.iter().map(|(_, text)| Toolchain::parse(text).expect("a test reads every built-in toolchain")).collect()
});

/// What a toolchain says of itself alone, so that one which extends it does not take them over.
const NOT_INHERITED: [&str; 6] = ["name", "alias", "oldest", "reference", "settles-disputes-until", "reproducer"];

const MOST_FILE_BYTES: u64 = 1 << 20;

/// A kind of compiler.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Toolchain {
    /// What `--cc` and reports call it.
    pub name: String,
    /// A shorter name, for where its platform is already chosen.
    alias: Option<String>,
    /// The dialect of its target.
    pub dialect: Dialect,
    #[serde(default)]
    pub(crate) language: Language,
    /// The program that writes its `source`, in place of a built-in language.
    pub(crate) generator: Option<CommandLine>,
    pub(crate) source: Option<String>,
    /// The programs to look for, in order.
    programs: Vec<String>,
    /// Without a path, no earlier major version is taken.
    pub(crate) oldest: Option<u32>,
    /// What the `cc` crate takes it for. Only a toolchain with a family can be named by `CC`.
    pub(crate) family: Option<Family>,
    /// Its rank among the compilers that speak for the dialect, from 1.
    pub(crate) reference: Option<u32>,
    /// The last major version that is known to answer each disputed rule as the model does.
    pub(crate) settles_disputes_until: Option<u32>,
    /// The features that it has, where that is not all of its dialect's and its language's.
    #[serde(default, deserialize_with = "Feature::deserialize_words")]
    features: Features,
    /// Or those that it does not have.
    #[serde(default, deserialize_with = "Feature::deserialize_words")]
    lacks: Features,
    #[serde(default)]
    refuses: Vec<Shape>,
    /// The arguments that make it print its version.
    #[serde(default = "version_option")]
    pub(crate) version: CommandLine,
    /// What tells it from other programs of its name.
    #[serde(default)]
    pub(crate) requires: Vec<Requirement>,
    install: Option<String>,
    install_on_windows: Option<String>,
    /// What comes between the program and the sources.
    #[serde(default)]
    pub(crate) subcommand: CommandLine,
    /// The flags for each optimisation level.
    #[serde(default = "optimise_options")]
    pub(crate) optimise: [CommandLine; 4],
    /// The other flags that decide what code it makes.
    #[serde(default)]
    pub(crate) flags: CommandLine,
    /// The flags that keep a library from needing any other.
    #[serde(default)]
    pub(crate) standalone: CommandLine,
    /// Whether `memcpy` and its like must come with the sources.
    #[serde(default)]
    pub(crate) lacks_c_runtime: bool,
    /// What ends a command line that makes `{library}`.
    pub(crate) library: CommandLine,
    /// The object file that this leaves, if the callees' names are to be read there and not in the library's exports.
    symbols: Option<String>,
    /// Whether its callees are exported under their plain names, whatever the dialect's are.
    #[serde(default)]
    pub plain_exports: bool,
    /// What ends one that compiles the `{half}` of a reproducer's `{source}`. A frame pointer lets its caller outlive a
    /// wrong pop, and report it.
    pub(crate) object: Option<CommandLine>,
    /// How it links a reproducer, if it is one that does.
    pub(crate) reproducer: Option<Linking>,
    /// Where its file is, unless it is built in.
    #[serde(skip)]
    folder: Option<PathBuf>,
}

fn version_option() -> CommandLine {
    CommandLine::of("--version")
}

fn optimise_options() -> [CommandLine; 4] {
    ["-O0", "-O1", "-O2", "-O3"].map(CommandLine::of)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Family {
    Gcc,
    Clang,
    ClangCl,
    Cl,
}

/// Run with `arguments`, the program must print each of `prints`, and perhaps the path of a folder.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Requirement {
    pub(crate) arguments: CommandLine,
    #[serde(default)]
    pub(crate) prints: Vec<String>,
    #[serde(default)]
    pub(crate) prints_a_folder: bool,
    /// The error. `{output}` stands for what it printed.
    pub(crate) otherwise: String,
}

/// What ends the command lines that link a reproducer into a `{program}`, and into a `{library}`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Linking {
    pub(crate) program: CommandLine,
    pub(crate) library: CommandLine,
}

impl Toolchain {
    /// Those that come with callconv.
    pub fn built_in() -> &'static [Self] {
        &BUILT_IN
    }

    /// Their names, as a list for people.
    pub(crate) fn names() -> String {
        FILES.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    }

    /// Reads a user's file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let refuse = |problem: String| Error::File { path: path.to_owned(), problem };
        let mut text = String::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MOST_FILE_BYTES + 1).read_to_string(&mut text));
        if read.map_err(|error| refuse(format!("it cannot be read: {error}")))? as u64 > MOST_FILE_BYTES {
            return Err(refuse("it is too large for a toolchain; the limit is 1 MiB".into()));
        }
        let cut_short =
            |problem: String| problem.lines().map(|line| format!("{line:.400}")).collect::<Vec<_>>().join("\n");
        let toolchain = Self::parse(&text).map_err(|problem| refuse(cut_short(problem)))?;
        if BUILT_IN.iter().any(|it| it.name == toolchain.name || it.alias.as_ref() == Some(&toolchain.name)) {
            return Err(refuse(format!(
                "`{}` is a built-in toolchain; give this one a name of its own",
                toolchain.name
            )));
        }
        let path = std::path::absolute(path).map_err(|error| refuse(error.to_string()))?;
        Ok(Self { folder: path.parent().map(Path::to_owned), ..toolchain })
    }

    fn parse(text: &str) -> Result<Self, String> {
        let toolchain: Self =
            toml_edit::de::from_document(with_inherited_keys(text)?).map_err(|error| error.to_string())?;
        if toolchain.generator.is_some() != toolchain.source.is_some() {
            return Err(
                "`generator` and `source` go together: the one is a program, and the other the file that it writes"
                    .into(),
            );
        }
        if !toolchain.library.mentions("{library}") {
            return Err("`library` must hold `{library}`, which stands for the file to make".into());
        }
        if toolchain.features().is_disjoint(Feature::CONVENTIONS) {
            return Err(format!("it has no convention of the {} dialect", toolchain.dialect));
        }
        Ok(toolchain)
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
        let of_language = if self.generator.is_some() { generator::features() } else { self.language.features() };
        let stated = if self.features.is_empty() { Features::all() } else { self.features };
        (Rules::from(self.dialect).features() & of_language & stated) - Feature::OF_RUNTIMES - self.lacks
    }

    pub(crate) fn can_express(&self, signature: &Signature) -> bool {
        self.features().is_superset(Feature::of_signature(signature))
            && !self.refuses.iter().any(|shape| shape.is_in(signature))
            && signature.unpromised(self.dialect).is_none()
    }

    /// The object file in which its callees' symbols are, if they are not to be read in the library's exports.
    pub fn symbols_file(&self, library: &str) -> Option<String> {
        self.symbols.as_ref().map(|file| fill(file, &[("library", library)]))
    }

    /// Whether it comes from a user's file.
    pub(crate) fn is_users(&self) -> bool {
        self.folder.is_some()
    }

    /// The programs to look for, in order. A relative path starts at its file.
    pub(crate) fn programs(&self) -> Vec<PathBuf> {
        let cache = callconv_host::cache_folder().unwrap_or_default().display().to_string();
        let locate = |program: &String| match (PathBuf::from(fill(program, &[("cache", &cache)])), &self.folder) {
            (path, Some(folder)) if program.contains(['/', '\\']) => {
                folder.join(fill(&path.to_string_lossy(), &[("folder", ".")]))
            }
            (path, _) => path,
        };
        self.programs.iter().map(locate).collect()
    }

    /// The words of one of its command lines.
    pub(crate) fn words(&self, line: &CommandLine, values: &[(&str, &str)]) -> Vec<String> {
        let folder = self.folder.as_deref().unwrap_or(Path::new(".")).to_string_lossy();
        line.words(&[values, &[("folder", &folder)]].concat())
    }

    /// Whether it takes cl's command lines.
    pub fn is_like_cl(&self) -> bool {
        matches!(self.family, Some(Family::Cl | Family::ClangCl))
    }

    /// The command that installs it on this machine.
    pub fn how_to_install(&self) -> &str {
        let own = self.install_on_windows.as_ref().filter(|_| cfg!(windows)).or(self.install.as_ref());
        own.map_or("the command that its makers give", String::as_str)
    }
}

/// The file's keys, and those that it leaves to the built-in toolchain that it `extends`.
fn with_inherited_keys(text: &str) -> Result<DocumentMut, String> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| error.to_string())?;
    let Some(parent) = document.remove("extends") else { return Ok(document) };
    let Some((_, parents_text)) = FILES.iter().find(|(name, _)| Some(*name) == parent.as_str()) else {
        return Err(format!("`extends` must name a built-in toolchain: {}", Toolchain::names()));
    };
    for (key, value) in with_inherited_keys(parents_text)?.iter().filter(|(key, _)| !NOT_INHERITED.contains(key)) {
        document.entry(key).or_insert(value.clone());
    }
    Ok(document)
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
