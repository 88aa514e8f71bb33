//! From what the user named to what the suite tests.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use callconv_abi::Platform;
use callconv_compile::Compiler;
use callconv_protocol::Adapter;
use callconv_suite::store::Origin;
use callconv_suite::worker::Launcher;
use callconv_suite::{Error, Options, Report, Rules, Subject};
use serde::{Deserialize, Serialize};

use crate::Outcome;
use crate::arguments::{BaselineChoice, CompilerPair, FfiChoice};
use crate::installation::{self, Installation};
use crate::libraries::{Format, platform_of};

/// What to test, as the user named it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub ffi: Option<PathBuf>,
    pub ffi_arguments: Vec<String>,
    pub sabotage: Option<String>,
    pub compiler: Option<String>,
    pub callee: Option<String>,
    pub rules: Option<Rules>,
    pub level: Option<u32>,
}

impl From<FfiChoice> for Choice {
    fn from(FfiChoice { ffi, ffi_arg, sabotage, cc, rules }: FfiChoice) -> Self {
        Self {
            ffi,
            ffi_arguments: ffi_arg,
            sabotage,
            compiler: cc,
            callee: None,
            rules: rules.dialect,
            level: rules.opt,
        }
    }
}

impl From<CompilerPair> for Choice {
    fn from(CompilerPair { caller, callee, rules }: CompilerPair) -> Self {
        Self { compiler: Some(caller), callee: Some(callee), rules: rules.dialect, level: rules.opt, ..Self::default() }
    }
}

impl Choice {
    /// Whether it names anything but the thunk core.
    pub fn names_anything(&self) -> bool {
        self.ffi.is_some() || self.sabotage.is_some() || self.compiler.is_some()
    }

    /// The options that name the subject, as a shell would take them.
    pub fn options(&self) -> String {
        let ffi = self.ffi.iter().map(|path| ("--ffi", path.display().to_string()));
        let arguments = self.ffi_arguments.iter().map(|argument| ("--ffi-arg", argument.clone()));
        let others = [("--sabotage", &self.sabotage), ("--cc", &self.compiler), ("--callee", &self.callee)];
        let others = others.into_iter().filter_map(|(option, value)| Some((option, value.clone()?)));
        shell_words::join(ffi.chain(arguments).chain(others).flat_map(|(option, value)| [option.to_owned(), value]))
    }

    /// The same choice with an earlier build in the adapter's place, if one is named.
    pub fn earlier(
        &self,
        BaselineChoice { baseline, baseline_arg, baseline_sabotage }: BaselineChoice,
    ) -> Option<Self> {
        let ffi_arguments = if baseline_arg.is_empty() { self.ffi_arguments.clone() } else { baseline_arg };
        Some(Self { ffi: Some(baseline?), ffi_arguments, sabotage: baseline_sabotage, ..self.clone() })
    }

    /// The platform that it is on. An adapter's file settles that. Otherwise the dialect does, or that of the known
    /// failures, or the compiler.
    pub fn platform(&self, of_known_failures: Option<Rules>) -> Platform {
        let of_adapter = self.ffi.as_deref().and_then(platform_of);
        let of_rules = self.rules.or(of_known_failures).map(Rules::platform);
        let default = installation::platforms().next().unwrap_or_default();
        let mut of_compilers = self.compiler.iter().chain(&self.callee).filter_map(|spec| Compiler::platform_of(spec));
        of_adapter.or(of_rules).or(of_compilers.next()).unwrap_or(default)
    }

    /// The subject, with `options` completed to match.
    pub fn resolve(&self, installation: &Installation, options: &mut Options) -> Outcome<Subject> {
        let find = |spec: &str| Compiler::from_spec(spec, installation.platform);
        options.compiler = self.compiler.as_deref().map(find).transpose()?;
        (options.rules, options.level) = (self.rules, self.level.unwrap_or(options.level));
        let sabotage = self.sabotage.clone();
        Ok(match (&self.callee, &self.ffi) {
            (Some(callee), _) => Subject::Callee(find(callee)?),
            (None, None) if sabotage.is_none() => Subject::Core,
            (None, None) => Subject::Ffi { launcher: installation.worker.clone(), adapter: Adapter::Core, sabotage },
            (None, Some(path)) => {
                let (mut launcher, adapter) = self.adapter(path, installation)?;
                launcher.name = path.display().to_string();
                launcher.environment.extend(search_beside(path, installation.platform)?);
                Subject::Ffi { launcher, adapter, sabotage }
            }
        })
    }

    fn adapter(&self, path: &Path, installation: &Installation) -> Outcome<(Launcher, Adapter)> {
        if is_program(path, installation.platform)? {
            return Ok((installation.program(&std::path::absolute(path)?, &self.ffi_arguments), Adapter::Host));
        }
        if !self.ffi_arguments.is_empty() {
            return Err(format!("{} is a library, and takes no --ffi-arg", path.display()).into());
        }
        Ok((installation.worker.clone(), Adapter::Dll(installation.worker.layer.path(path))))
    }

    /// Whether the error is about its adapter.
    pub fn is_blamed_by(&self, error: &Error) -> bool {
        matches!((error, &self.ffi), (Error::Adapter { subject, .. }, Some(path)) if *subject == path.display().to_string())
    }

    /// Windows does not say which DLL was missing, so this adds it.
    pub fn explain(&self, error: Error) -> Box<dyn std::error::Error + Send + Sync> {
        let adapter = self.ffi.as_deref().filter(|_| matches!(error, Error::Adapter { .. }));
        match adapter.and_then(|path| (Format::of_file(path).missing_dependency)(path)) {
            Some(missing) => format!("{error}\n{missing}").into(),
            None => error.into(),
        }
    }

    /// What a saved finding says about it.
    pub fn origin(&self, report: &Report, platform: Platform) -> Origin {
        let kind =
            |spec: &Option<String>| Some(Compiler::from_spec(spec.as_ref()?, platform).ok()?.toolchain.name.clone());
        Origin {
            ffi: (self.ffi.is_some() || self.sabotage.is_some()).then(|| report.subject.clone()),
            compiler: kind(&self.compiler),
            callee: kind(&self.callee),
            opt: self.level,
            dialect: report.dialects.first().copied().filter(|_| report.dialects.len() == 1),
        }
    }
}

fn is_program(path: &Path, platform: Platform) -> Outcome<bool> {
    let (own, name) = (platform_of(path), path.display());
    if let Some(own) = own.filter(|own| *own != platform) {
        return Err(format!("{name} is for {own}, and this run is on {platform}").into());
    }
    match (Format::of(platform).read)(path) {
        Ok(binary) => Ok(binary.is_program),
        Err(error) if own.is_none() && path.is_file() => {
            Err(format!("{error}\nFor a script, give its 32-bit runtime: --ffi RUNTIME --ffi-arg {name}").into())
        }
        Err(error) => Err(error),
    }
}

/// The variable that makes the loader look beside the adapter first, as Windows does by itself.
fn search_beside(adapter: &Path, platform: Platform) -> Outcome<Option<(OsString, OsString)>> {
    let Some(name) = Format::of(platform).search_variable else { return Ok(None) };
    let (own, others) = (std::path::absolute(adapter)?.with_file_name(""), std::env::var_os(name));
    let folders = [own].into_iter().chain(others.iter().flat_map(std::env::split_paths));
    // A folder with a colon in its name cannot be listed.
    Ok(std::env::join_paths(folders).ok().map(|folders| (name.into(), folders)))
}
