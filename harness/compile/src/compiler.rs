//! An installed compiler, and how it is found.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use callconv_abi::{Dialect, Platform, Signature};
use callconv_host::run_within;

use crate::command_line::CommandLine;
use crate::toolchain::{Family, Toolchain};
use crate::{Error, Lack};

const TIME_TO_PRINT_A_VERSION: Duration = Duration::from_secs(120);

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
    /// What it was found to lack, each with its own complaint. See [`Self::examined`].
    pub lacks: Vec<(Lack, String)>,
}

impl Compiler {
    /// The platform that a spec's name settles. `gcc` settles none, since each platform has its own.
    pub fn platform_of(spec: &str) -> Option<Platform> {
        let words = split_spec(spec, cfg!(windows))?;
        let (name, _) = split_name(words.first()?);
        if is_file_name(name) {
            return Toolchain::read(name.as_ref()).ok().map(|toolchain| toolchain.dialect.platform());
        }
        let mut platforms = Platform::ALL
            .into_iter()
            .filter(|it| Toolchain::named(name, *it).is_some_and(|own| own.dialect.platform() == *it));
        platforms.next().filter(|_| platforms.next().is_none())
    }

    /// Finds the compiler that `NAME`, `NAME=PATH` or either followed by flags stands for. A name that ends in `.toml`
    /// is a toolchain's file, and `gcc` is the platform's own.
    pub fn from_spec(spec: &str, platform: Platform) -> Result<Self, Error> {
        let unknown = || Error::Unknown { spec: spec.to_owned(), names: Toolchain::names() };
        let words = split_spec(spec, cfg!(windows)).ok_or_else(unknown)?;
        let (first, flags) = words.split_first().ok_or_else(unknown)?;
        let (name, path) = split_name(first);
        let toolchain = match Toolchain::named(name, platform) {
            Some(built_in) => built_in,
            None => {
                // The path of a missing file has been split at its spaces.
                let file = [name, spec].into_iter().find(|it| is_file_name(it)).ok_or_else(unknown)?;
                Box::leak(Box::new(Toolchain::read(file.as_ref())?))
            }
        };
        let compiler = path.map_or_else(|| Self::find(toolchain), |path| Self::at(toolchain, path.as_ref()))?;
        Ok(Self { flags: flags.to_vec(), ..compiler })
    }

    /// Finds an installed compiler of this kind.
    pub fn find(toolchain: &'static Toolchain) -> Result<Self, Error> {
        let dialect = toolchain.dialect;
        let named = is_named_by_cc(dialect).then(|| Self::named_by_cc(dialect).ok()).flatten();
        let in_studio = (toolchain.family == Some(Family::Cl)).then(visual_studio).flatten();
        let programs = toolchain.programs();
        // Whoever wrote the file is better served by the reason.
        if let ([only], true) = (&programs[..], toolchain.is_users()) {
            return Self::at(toolchain, only);
        }
        let paths = in_studio.iter().map(cc::Tool::path).chain(programs.iter().map(PathBuf::as_path));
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
            let is_set = |name: &&str| std::env::var_os(name).is_some();
            let is_shared = dialect.is_c() && ["TARGET_CC", "HOST_CC", "CC"].iter().any(is_set);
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

    /// Whether it is asked to build the signature.
    pub fn takes(&self, signature: &Signature) -> bool {
        self.toolchain.can_express(signature)
            && !self.lacks.iter().any(|(lack, _)| lack.is_in(signature))
            && self.is_evidence_for(signature)
    }

    /// Whether its code for the signature can be held against the model. Where a rule is disputed, a reference compiler
    /// other than clang may rightly differ.
    fn is_evidence_for(&self, signature: &Signature) -> bool {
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
        let failed = |output| Error::Failed { compiler: format!("CC_{target}"), output, has_crashed: false };
        let tool = tool.map_err(|error| failed(error.to_string()))?;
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
        let compiler = Self { toolchain, program, flags, environment, version, is_reference: false, lacks: Vec::new() };
        match compiler.ask_version() {
            Ok(version) => Ok(Self { version, ..compiler }),
            Err(reason) => Err(Error::Unfit { name: toolchain.name.clone(), path: compiler.program, reason }),
        }
    }

    fn ask_version(&self) -> Result<String, String> {
        let ask = |arguments: &CommandLine| {
            let ran = run_within(self.command().args(self.toolchain.words(arguments, &[])), TIME_TO_PRINT_A_VERSION);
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
        let mut words = banner.split(|c: char| c.is_whitespace() || !c.is_ascii() || "():".contains(c));
        let version = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let version = version.ok_or("it does not print a version")?;
        Ok(version.split('-').next().unwrap_or(version).to_owned())
    }
}

fn is_named_by_cc(dialect: Dialect) -> bool {
    let target = dialect.rust_target();
    let is_set = |name: &String| std::env::var_os(format!("CC_{name}")).is_some();
    dialect.is_c() && [target.to_owned(), target.replace('-', "_")].iter().any(is_set)
}

fn visual_studio() -> Option<cc::Tool> {
    cc::windows_registry::find_tool(Toolchain::named("cl", Platform::Windows)?.dialect.rust_target(), "cl.exe")
}

fn is_file_name(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// Splits `NAME=PATH`. A toolchain's file may have `=` in its own path.
fn split_name(word: &str) -> (&str, Option<&str>) {
    let parts = word.split_once('=').filter(|_| !(is_file_name(word) && Path::new(word).is_file()));
    parts.map_or((word, None), |(name, path)| (name, Some(path)))
}

/// Splits at blanks outside quotes. A path that is all there is needs no quotes, and on Windows a backslash is no escape.
fn split_spec(spec: &str, is_windows: bool) -> Option<Vec<String>> {
    let (name, path) = split_name(spec);
    if Path::new(path.unwrap_or(name)).is_file() {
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
