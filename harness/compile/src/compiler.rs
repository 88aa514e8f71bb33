//! The compilers, and how each is found.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use callconv_abi::{Convention, Dialect, Signature, Type};
use callconv_cases::{Feature, Features};
use strum::VariantNames;

/// Earlier clangs place fastcall arguments differently from Microsoft's compiler.
const OLDEST_CLANG: u32 = 19;

/// A compiler and the target that it builds for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Kind {
    Gcc,
    ClangGnu,
    ClangMsvc,
    Cl,
    RustcGnu,
    RustcMsvc,
}

impl Kind {
    /// The dialect of its target.
    pub fn dialect(self) -> Dialect {
        match self {
            Self::Gcc | Self::ClangGnu | Self::RustcGnu => Dialect::Gnu,
            Self::ClangMsvc | Self::Cl | Self::RustcMsvc => Dialect::Msvc,
        }
    }

    /// What its language can express.
    pub fn features(self) -> Features {
        use Feature::*;
        let all = Features::all() - LastError - Nested - Threads - Repeat;
        match self {
            Self::ClangMsvc | Self::Cl => all,
            Self::Gcc | Self::ClangGnu => all - Vectorcall,
            Self::RustcGnu | Self::RustcMsvc => {
                all - Vectorcall - LongDouble - M128 - Bitfield - Method - Variadic - VariadicStruct - Promotion
            }
        }
    }

    /// Why it cannot express a signature that uses only its features, if it cannot.
    pub fn refusal(self, signature: &Signature) -> Option<&'static str> {
        let aligned = |ty: &Type| ty.as_record().is_some_and(|record| record.align().is_some());
        let packs_aligned =
            |ty: &Type| ty.as_record().is_some_and(|record| record.pack().is_some()) && ty.contains(&aligned);
        if self == Self::Cl && signature.convention == Convention::Thiscall && !signature.method {
            Some("cl allows thiscall only on member functions")
        } else if self.is_rust() && signature.types().any(|ty| ty.contains(&packs_aligned)) {
            Some("Rust cannot pack an over-aligned struct")
        } else {
            None
        }
    }

    pub(crate) fn is_rust(self) -> bool {
        matches!(self, Self::RustcGnu | Self::RustcMsvc)
    }

    pub(crate) fn target(self) -> &'static str {
        match (self, self.dialect()) {
            (Self::ClangGnu, _) => "i686-w64-windows-gnu",
            (_, Dialect::Gnu) => "i686-pc-windows-gnu",
            (_, Dialect::Msvc) => "i686-pc-windows-msvc",
        }
    }

    fn how_to_install(self) -> String {
        match self {
            Self::Gcc if cfg!(windows) => "pacman -S mingw-w64-i686-gcc".into(),
            Self::Gcc => "sudo apt-get install gcc-mingw-w64-i686-win32 g++-mingw-w64-i686-win32".into(),
            Self::ClangGnu | Self::ClangMsvc if cfg!(windows) => "winget install LLVM.LLVM".into(),
            Self::ClangGnu | Self::ClangMsvc => "sudo apt-get install clang-19 lld-19".into(),
            Self::Cl => "winget install Microsoft.VisualStudio.2022.BuildTools (on Windows)".into(),
            Self::RustcGnu | Self::RustcMsvc => format!("rustup target add {}", self.target()),
        }
    }

    /// The programs to try, each with the environment that it needs.
    fn candidates(self) -> Vec<(PathBuf, Vec<(OsString, OsString)>)> {
        let named = |names: &[&str]| names.iter().map(|name| (PathBuf::from(name), Vec::new())).collect::<Vec<_>>();
        let tool = |tool: cc::Tool| {
            (tool.path().to_owned(), tool.get_envs().map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
        };
        match self {
            Self::Gcc => {
                // cc knows the usual names, and honours CC_i686_pc_windows_gnu.
                let mut build = cc::Build::new();
                build.target(self.target()).host("x86_64-unknown-linux-gnu").opt_level(2).debug(false);
                let found = build.cargo_metadata(false).cargo_warnings(false).try_get_compiler().ok().map(tool);
                found.into_iter().chain(named(&["i686-w64-mingw32-gcc", "gcc"])).collect()
            }
            Self::ClangGnu | Self::ClangMsvc => named(&["clang-19", "clang", "clang-20", "clang-21", "clang-22"]),
            Self::Cl => cc::windows_registry::find_tool(self.target(), "cl.exe").map(tool).into_iter().collect(),
            Self::RustcGnu | Self::RustcMsvc => named(&["rustc"]),
        }
    }
}

/// A compiler that is missing, or that failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("`{0}` names no compiler; write NAME or 'NAME=PATH FLAGS', where NAME is one of {names}", names = Kind::VARIANTS.join(", "))]
    Unknown(String),
    #[error("no {kind} for 32-bit Windows was found; install it with: {}", kind.how_to_install())]
    Missing { kind: Kind },
    #[error("{} cannot serve as {kind}: {reason}", path.display())]
    Unfit { kind: Kind, path: PathBuf, reason: String },
    #[error("{compiler} failed:\n{output}")]
    Failed { compiler: String, output: String },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: std::io::Error },
}

/// A compiler that is installed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiler {
    /// Which one it is.
    pub kind: Kind,
    pub(crate) program: PathBuf,
    pub(crate) flags: Vec<String>,
    environment: Vec<(OsString, OsString)>,
    version: String,
}

impl Compiler {
    /// Finds the compiler that `NAME`, `NAME=PATH` or either followed by flags stands for.
    pub fn from_spec(spec: &str) -> Result<Self, Error> {
        let unknown = || Error::Unknown(spec.to_owned());
        let words = shell_words::split(spec).map_err(|_| unknown())?;
        let (first, flags) = words.split_first().ok_or_else(unknown)?;
        let (name, path) = first.split_once('=').map_or((first.as_str(), None), |(name, path)| (name, Some(path)));
        let kind: Kind = name.parse().map_err(|_| unknown())?;
        let compiler = match path {
            None => Self::find(kind)?,
            Some(path) => {
                // Builds run in a folder of their own.
                let is_path = Path::new(path).components().count() > 1;
                let path = std::path::absolute(path).ok().filter(|_| is_path).unwrap_or_else(|| path.into());
                Self::identify(kind, path.clone(), Vec::new()).map_err(|reason| Error::Unfit { kind, path, reason })?
            }
        };
        Ok(Self { flags: flags.to_vec(), ..compiler })
    }

    /// Finds an installed compiler of this kind.
    pub fn find(kind: Kind) -> Result<Self, Error> {
        let found = kind.candidates().into_iter().filter_map(|(path, env)| Self::identify(kind, path, env).ok());
        let is_recent = |compiler: &Self| {
            let major = compiler.version.split('.').next().and_then(|major| major.parse::<u32>().ok());
            !matches!(kind, Kind::ClangGnu | Kind::ClangMsvc) || major >= Some(OLDEST_CLANG)
        };
        found.into_iter().find(is_recent).ok_or(Error::Missing { kind })
    }

    /// The compiler that defines a dialect: MinGW's gcc, or cl with clang in its place.
    pub fn reference(dialect: Dialect) -> Result<Self, Error> {
        match dialect {
            Dialect::Gnu => Self::find(Kind::Gcc),
            Dialect::Msvc => Self::find(Kind::Cl).or_else(|_| Self::find(Kind::ClangMsvc)),
        }
    }

    /// Its name, version and extra flags, such as `gcc 12`.
    pub fn name(&self) -> String {
        [self.kind.to_string(), self.version.clone()]
            .into_iter()
            .chain(self.flags.clone())
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The bare command that starts it.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.envs(self.environment.iter().cloned()).stdin(Stdio::null());
        command
    }

    fn identify(kind: Kind, program: PathBuf, environment: Vec<(OsString, OsString)>) -> Result<Self, String> {
        let mut compiler = Self { kind, program, flags: Vec::new(), environment, version: String::new() };
        let ask = |arguments: &[&str]| {
            let output = compiler.command().args(arguments).output().map_err(|error| error.to_string())?;
            Ok::<_, String>(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
        };
        if kind == Kind::Gcc {
            let machine = ask(&["-dumpmachine"])?;
            if !(machine.starts_with('i') && machine.contains("mingw32")) {
                return Err(format!("it builds for {:.60}, not for 32-bit Windows", machine.trim()));
            }
        }
        if kind.is_rust() && !Path::new(ask(&["--print", "target-libdir", "--target", kind.target()])?.trim()).is_dir()
        {
            return Err(format!("it lacks the target; run: {}", kind.how_to_install()));
        }
        let banner = ask(if kind == Kind::Cl { &[] } else { &["--version"] })?;
        let version = banner.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let version = version.ok_or("it does not print a version")?;
        compiler.version = version.split('-').next().unwrap_or(version).to_owned();
        Ok(compiler)
    }
}
