//! Reports and reproducers as files, and `merge`.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use callconv_compile::{Compiler, Reproducer};
use callconv_suite::report::{Ending, printable};
use callconv_suite::store::write_whole;
use callconv_suite::{Error, Report, Subject, Suite};
use serde::Deserialize;

use crate::arguments::Merge;
use crate::output::{self, Printout, SCHEMA};
use crate::{Outcome, all_of};

mod html;
mod junit;

/// A file to write a report to, in the form that its extension names.
#[derive(Clone, Debug)]
pub struct ReportFile {
    path: PathBuf,
    render: fn(&Report) -> Outcome<String>,
}

impl FromStr for ReportFile {
    type Err = String;

    fn from_str(path: &str) -> Result<Self, String> {
        let render: fn(&Report) -> Outcome<String> =
            match Path::new(path).extension().unwrap_or_default().to_ascii_lowercase().to_str() {
                Some("json") => output::json,
                Some("xml") => junit::render,
                Some("html" | "htm") => |report| Ok(html::render(report)),
                Some("txt") => |report| Ok(report.to_string()),
                _ => return Err("its name must end in .json, .xml, .html or .txt".into()),
            };
        Ok(Self { path: path.into(), render })
    }
}

pub fn write_files(report: &Report, files: &[ReportFile]) -> Outcome<()> {
    let write = |file: &ReportFile| Ok(write_whole(&file.path, ((file.render)(report)? + "\n").as_bytes())?);
    all_of(files.iter().map(write))
}

pub fn write_reproducers(suite: &Suite<'_>, report: &Report, folder: &Path) -> Outcome<()> {
    for (finding, witness) in report.findings.iter().filter_map(|finding| Some((finding, &finding.witness.as_ref()?.0)))
    {
        let caller = suite.options.compiler.clone().map_or_else(|| Compiler::reference(witness.dialect), Ok)?;
        let callee = if let Subject::Callee(callee) = &suite.subject { Some(callee) } else { None };
        let lines = [format!("{}: {}", report.subject, finding.title())].into_iter().chain(finding.details());
        let story: Vec<String> =
            lines.map(|line| printable(&line)).filter(|line| !line.starts_with("replay:")).collect();
        let reproducer = Reproducer {
            name: &format!("finding_{}", finding.id),
            story: &story.join("\n"),
            case: witness,
            compilers: [&caller, callee.unwrap_or(&caller)],
            for_ffi: callee.is_none(),
            level: suite.options.level,
        };
        reproducer.files().iter().try_for_each(|(name, text)| write_whole(&folder.join(name), text.as_bytes()))?;
    }
    Ok(())
}

pub fn merge(merge: &Merge) -> Outcome<Printout> {
    let report = Report::merge(merge.shards.iter().map(|path| read(path)).collect::<Outcome<_>>()?)?;
    let (mut aftermath, has_findings) = (write_files(&report, &merge.report), !report.conforms());
    if report.ending == Ending::Interrupted && !has_findings {
        aftermath = all_of([aftermath, Err("a shard was interrupted before there was a verdict".into())]);
    }
    Ok(Printout::new(report, has_findings).with_trouble(aftermath))
}

fn read(path: &Path) -> Outcome<Report> {
    #[derive(Deserialize)]
    struct Head {
        schema: u32,
        error: Option<String>,
    }
    let text = std::fs::read_to_string(path).map_err(Error::io("read", path))?;
    let text = text.trim_start_matches('\u{FEFF}');
    let not_a_report =
        |error: serde_json::Error| format!("{} is not the JSON report of a run: {error}", path.display());
    match serde_json::from_str(text).map_err(not_a_report)? {
        Head { error: Some(error), .. } => Err(format!("the run behind {} failed: {error}", path.display()).into()),
        Head { schema: SCHEMA, .. } => Ok(serde_json::from_str(text).map_err(not_a_report)?),
        Head { schema, .. } => {
            Err(format!("{} has schema {schema}, and this callconv reads {SCHEMA}", path.display()).into())
        }
    }
}
