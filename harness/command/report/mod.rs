//! Reports and reproducers as files, and `merge`.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Instant;

use callconv_compile::{Compiler, Reproducer};
use callconv_suite::report::printable;
use callconv_suite::store::{read_text, write_whole};
use callconv_suite::{Report, Subject, Suite};
use serde::Deserialize;

use crate::arguments::Merge;
use crate::output::{self, Printout, SCHEMA};
use crate::report_file::{Form, ReportFile};
use crate::{Outcome, all_of};

pub mod html;
mod junit;

/// When the command started. JUnit's readers expect a time, which a report does not hold.
pub static START: LazyLock<Instant> = LazyLock::new(Instant::now);

pub fn write_files(report: &Report, files: &[ReportFile]) -> Outcome<()> {
    let render = |form: Form| match form {
        Form::Json => output::json(report),
        Form::Junit => junit::render(report),
        Form::Html => Ok(html::render(report)),
        Form::Text => Ok(report.to_string()),
    };
    all_of(files.iter().map(|file| file.write(render(file.form))))
}

/// Makes each file that an earlier run left say that there is no verdict, and why.
pub fn replace_stale(files: &[ReportFile], reason: &str) {
    let render = |form: Form| match form {
        Form::Json => output::json(&serde_json::json!({ "error": reason })),
        Form::Junit => junit::render_error(reason),
        Form::Html => Ok(html::render_error(reason)),
        Form::Text => Ok(format!("no verdict: {reason}")),
    };
    for file in files.iter().filter(|file| file.path.is_file()) {
        // On a full disk it can still be removed. Where that fails too, so will the real report, which says so.
        let _ = file.write(render(file.form)).or_else(|_| std::fs::remove_file(&file.path));
    }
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
        reproducer.files()?.iter().try_for_each(|(name, text)| write_whole(&folder.join(name), text.as_bytes()))?;
    }
    Ok(())
}

pub fn merge(merge: &Merge) -> Outcome<Printout> {
    let report = Report::merge(merge.shards.iter().map(|path| read(path)).collect::<Outcome<_>>()?)?;
    let (mut aftermath, has_findings) = (write_files(&report, &merge.report), report.has_failed());
    if let Some(doubt) = report.doubt() {
        aftermath = all_of([aftermath, Err(format!("in a shard: {doubt}").into())]);
    }
    Ok(Printout::new(report, has_findings).with_trouble(aftermath))
}

pub fn read(path: &Path) -> Outcome<Report> {
    #[derive(Deserialize)]
    struct Head {
        schema: u32,
        error: Option<String>,
    }
    let text = read_text(path)?;
    let text = text.trim_start_matches('\u{FEFF}');
    let not_a_report = |error: serde_json::Error| {
        format!("{} is not the JSON report of a run: {:.400}", path.display(), error.to_string())
    };
    match serde_json::from_str(text).map_err(not_a_report)? {
        Head { error: Some(error), .. } => Err(format!("the run behind {} failed: {error}", path.display()).into()),
        Head { schema: SCHEMA, .. } => Ok(serde_json::from_str(text).map_err(not_a_report)?),
        Head { schema, .. } => {
            Err(format!("{} has schema {schema}, and this callconv reads {SCHEMA}", path.display()).into())
        }
    }
}
