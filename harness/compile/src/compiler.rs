//! An installed compiler, and how it is found.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use callconv_abi::{Dialect, Platform, Signature};
use callconv_host::run_within;

use crate::toolchain::{Family, Toolchain, words};

const TIME_TO_PRINT_A_VERSION: Duration = Duration::from_secs(120);

/// A compiler that is missing, or that failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("`{0}` names no compiler; write NAME or 'NAME=PATH FLAGS', where NAME is one of {names}", names = names())]
    Unknown(String),
    #[error("no {name} for 32-bit {platform} was found; install it with: {install}")]
    Missing { name: String, platform: Platform, install: String },
    #[error("{} cannot serve as {name}: {reason}", path.display())]
    Unfit { name: String, path: PathBuf, reason: String },
    #[error("{compiler} failed:\n{output}")]
    Failed { compiler: String, output: String },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: std::io::Error },
}

fn names() -> String {
    Toolchain::built_in().iter().map(|toolchain| toolchain.name.as_str()).collect::<Vec<_>>().join(", ")
}

/// A compiler that is installed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiler {
    /// What kind it is.
    pub toolchain: &'static Toolchain,
    /// Its path, or a name to look for on PATH.
    pub program: PathBuf,
    pub(crate) flags: Vec<String>,
    environment: Vec<(OsString, OsString)>,
    version: String,
    /// Whether it is there to speak for its dialect, and not to be tested.
    is_reference: bool,
}

impl Compiler {
    /// The platform that a spec's name settles. `gcc` settles none, since each platform has its own.
    pub fn platform_of(spec: &str) -> Option<Platform> {
        let name = spec.split(['=', ' ']).next()?;
        let mut platforms = Platform::ALL
            .into_iter()
            .filter(|it| Toolchain::named(name, *it).is_some_and(|own| own.dialect.platform() == *it));
        platforms.next().filter(|_| platforms.next().is_none())
    }

    /// Finds the compiler that `NAME`, `NAME=PATH` or either followed by flags stands for. `gcc` is the platform's own.
    pub fn from_spec(spec: &str, platform: Platform) -> Result<Self, Error> {
        let unknown = || Error::Unknown(spec.to_owned());
        let words = split_spec(spec, cfg!(windows)).ok_or_else(unknown)?;
        let (first, flags) = words.split_first().ok_or_else(unknown)?;
        let (name, path) = first.split_once('=').map_or((first.as_str(), None), |(name, path)| (name, Some(path)));
        let toolchain = Toolchain::named(name, platform).ok_or_else(unknown)?;
        let compiler = path.map_or_else(|| Self::find(toolchain), |path| Self::at(toolchain, path.as_ref()))?;
        Ok(Self { flags: flags.to_vec(), ..compiler })
    }

    /// Finds an installed compiler of this kind.
    pub fn find(toolchain: &'static Toolchain) -> Result<Self, Error> {
        let dialect = toolchain.dialect;
        let named = is_named_by_cc(dialect).then(|| Self::named_by_cc(dialect).ok()).flatten();
        let in_studio = (toolchain.family == Some(Family::Cl)).then(visual_studio).flatten();
        let paths = in_studio.iter().map(cc::Tool::path).chain(toolchain.programs.iter().map(Path::new));
        let others = paths.filter_map(|path| Self::at(toolchain, path).ok());
        let found = named.into_iter().filter(|it| it.toolchain == toolchain).chain(others).find(Self::is_recent);
        found.ok_or_else(|| Error::Missing {
            name: toolchain.name.clone(),
            platform: dialect.platform(),
            install: toolchain.how_to_install().into(),
        })
    }

    /// The compiler that speaks for a dialect. It is the one that the environment names as for the `cc` crate, or else
    /// the first of [`Toolchain::references`] that is installed.
    pub fn reference(dialect: Dialect) -> Result<Self, Error> {
        let compiler = if is_named_by_cc(dialect) {
            Self::named_by_cc(dialect)?
        } else {
            // These may be meant for another target, so one that cannot serve is passed over.
            let is_shared = ["TARGET_CC", "HOST_CC", "CC"].iter().any(|name| std::env::var_os(name).is_some());
            let shared = is_shared.then(|| Self::named_by_cc(dialect).ok()).flatten().filter(Self::is_recent);
            let references = Toolchain::references(dialect);
            let (last, better) = references.split_last().expect("a test holds that every dialect has one");
            match shared.or_else(|| better.iter().find_map(|toolchain| Self::find(toolchain).ok())) {
                Some(compiler) => compiler,
                None => Self::find(last)?,
            }
        };
        Ok(Self { is_reference: true, ..compiler })
    }

    /// The dialect of its code.
    pub fn dialect(&self) -> Dialect {
        self.toolchain.dialect
    }

    /// Its name, version and extra flags, such as `gcc 12`.
    pub fn name(&self) -> String {
        [&[self.toolchain.name.clone(), self.version.clone()], &self.flags[..]].concat().join(" ")
    }

    /// The bare command that starts it.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.envs(self.environment.iter().cloned());
        command
    }

    /// Whether its code for the signature can be held against the model. Where a rule is disputed, a reference compiler
    /// other than clang may rightly differ.
    pub(crate) fn is_evidence_for(&self, signature: &Signature) -> bool {
        let settles_disputes = self.toolchain.settles_disputes_until.zip(self.major_version());
        !self.is_reference
            || settles_disputes.is_some_and(|(last, own)| own <= last)
            || !signature.rules(self.dialect()).iter().any(|rule| rule.is_disputed(self.dialect()))
    }

    fn major_version(&self) -> Option<u32> {
        self.version.split('.').next()?.parse().ok()
    }

    fn is_recent(&self) -> bool {
        self.major_version() >= self.toolchain.oldest
    }

    fn named_by_cc(dialect: Dialect) -> Result<Self, Error> {
        let target = dialect.rust_target();
        let mut build = cc::Build::new();
        build.target(target).opt_level(0).debug(false).no_default_flags(true);
        // Only a build script is told the host.
        build.host(&std::env::var("HOST").unwrap_or_else(|_| "x86_64-unknown-linux-gnu".into()));
        let tool = build.cargo_metadata(false).cargo_warnings(false).try_get_compiler();
        let tool =
            tool.map_err(|error| Error::Failed { compiler: format!("CC_{target}"), output: error.to_string() })?;
        let likenesses = [
            (tool.is_like_clang_cl(), Family::ClangCl),
            (tool.is_like_msvc(), Family::Cl),
            (tool.is_like_clang(), Family::Clang),
        ];
        let family = likenesses.into_iter().find(|(is_like, _)| *is_like).map_or(Family::Gcc, |(_, family)| family);
        let fitting = Toolchain::built_in().iter().find(|it| it.dialect == dialect && it.family == Some(family));
        // Any other then says why the program cannot serve.
        let toolchain =
            fitting.or(Toolchain::references(dialect).pop()).expect("a test holds that every dialect has one");
        Self::at(toolchain, tool.path())
    }

    /// Checks that the program is of this kind, and asks for its version.
    fn at(toolchain: &'static Toolchain, path: &Path) -> Result<Self, Error> {
        // Builds run in a folder of their own.
        let program = std::path::absolute(path).ok().filter(|_| path.components().count() > 1);
        let program = program.unwrap_or_else(|| path.into());
        // Outside one of Visual Studio's prompts, nothing else says where its headers, libraries and linker are.
        let studio = toolchain.is_like_cl().then(visual_studio).flatten();
        let environment = studio.iter().flat_map(cc::Tool::get_envs).map(|(name, value)| (name.into(), value.into()));
        let (environment, flags, version) = (environment.collect(), Vec::new(), String::new());
        let compiler = Self { toolchain, program, flags, environment, version, is_reference: false };
        match compiler.ask_version() {
            Ok(version) => Ok(Self { version, ..compiler }),
            Err(reason) => Err(Error::Unfit { name: toolchain.name.clone(), path: compiler.program, reason }),
        }
    }

    fn ask_version(&self) -> Result<String, String> {
        let ask = |arguments: &str| {
            let ran = run_within(self.command().args(words(arguments, &[])), TIME_TO_PRINT_A_VERSION);
            ran.map(|ran| ran.output).map_err(|error| error.to_string())
        };
        let banner = ask(&self.toolchain.version)?;
        for requirement in &self.toolchain.requires {
            let is_asked = requirement.arguments == self.toolchain.version;
            let output = if is_asked { banner.clone() } else { ask(&requirement.arguments)? };
            let has_folder = !requirement.prints_a_folder || Path::new(output.trim()).is_dir();
            if !has_folder || !requirement.prints.iter().all(|part| output.contains(part)) {
                return Err(requirement.otherwise.replace("{output}", &format!("{:.60}", output.trim())));
            }
        }
        // In French, a no-break space of the console's code page comes before the number.
        let mut words = banner.split(|c: char| c.is_whitespace() || !c.is_ascii());
        let version = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let version = version.ok_or("it does not print a version")?;
        Ok(version.split('-').next().unwrap_or(version).to_owned())
    }
}

fn is_named_by_cc(dialect: Dialect) -> bool {
    let target = dialect.rust_target();
    [target.to_owned(), target.replace('-', "_")].iter().any(|name| std::env::var_os(format!("CC_{name}")).is_some())
}

fn visual_studio() -> Option<cc::Tool> {
    cc::windows_registry::find_tool(Toolchain::named("cl", Platform::Windows)?.dialect.rust_target(), "cl.exe")
}

/// Splits at blanks outside quotes. A path that is all there is needs no quotes, and on Windows a backslash is no escape.
fn split_spec(spec: &str, is_windows: bool) -> Option<Vec<String>> {
    if spec.split_once('=').is_some_and(|(_, path)| Path::new(path).is_file()) {
        return Some(vec![spec.to_owned()]);
    }
    shell_words::split(&if is_windows { spec.replace('\\', "/") } else { spec.to_owned() }).ok()
}

#[cfg(test)]
mod tests {
    use super::split_spec;

    #[test]
    fn a_windows_path_keeps_its_folders() {
        let words = split_spec(r#"cl="C:\Program Files\new\cl.exe" /Ob0"#, true).unwrap();
        assert_eq!(words, ["cl=C:/Program Files/new/cl.exe", "/Ob0"]);
        assert_eq!(split_spec(r"cl=C:\tools\cl.exe", true).unwrap(), ["cl=C:/tools/cl.exe"]);
        assert_eq!(split_spec(r"gcc=my\ gcc -O1", false).unwrap(), ["gcc=my gcc", "-O1"]);
    }
}
