//! Standard output, standard error and the exit status.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::ValueEnum;
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use crate::Outcome;

/// The version of every JSON document.
pub const SCHEMA: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// What a subcommand has to say, rendered only in the form that is asked for.
pub struct Printout {
    render: Box<dyn FnOnce(Format) -> Outcome<String>>,
    has_findings: bool,
    /// Something that went wrong after the verdict was known. It is still printed, so that it is not lost.
    trouble: Option<String>,
}

impl Printout {
    pub fn new(content: impl Display + Serialize + 'static, has_findings: bool) -> Self {
        let render = move |format| if format == Format::Json { json(&content) } else { Ok(content.to_string()) };
        Self { render: Box::new(render), has_findings, trouble: None }
    }

    pub fn with_trouble(self, aftermath: Outcome<()>) -> Self {
        Self { trouble: aftermath.err().map(|error| error.to_string()), ..self }
    }
}

/// A JSON document: `"schema"`, and then the fields of `content`.
pub fn json(content: &impl Serialize) -> Outcome<String> {
    #[derive(Serialize)]
    struct Document<T> {
        schema: u32,
        #[serde(flatten)]
        content: T,
    }
    Ok(serde_json::to_string_pretty(&Document { schema: SCHEMA, content })?)
}

/// Writes a line on standard error, which may be closed.
pub fn say(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "callconv: {message}");
}

/// Colours the words that start a verdict. The stream drops the colour for a pipe, or under NO_COLOR.
fn colour(text: &str) -> String {
    let colours = [
        ("PASS ", AnsiColor::Green),
        ("FAIL ", AnsiColor::Red),
        (" MISSED ", AnsiColor::Red),
        ("REFUSED ", AnsiColor::Red),
        ("BLESSED ", AnsiColor::Green),
        ("DISPUTED ", AnsiColor::Yellow),
        ("GONE ", AnsiColor::Yellow),
        ("UNCOVERED ", AnsiColor::Yellow),
        ("UNDECIDED ", AnsiColor::Yellow),
    ];
    let paint = |line: &str| match colours.iter().find(|(word, _)| line.starts_with(word)) {
        Some((word, colour)) => {
            let style = Style::new().bold().fg_color(Some((*colour).into()));
            format!("{style}{word}{style:#}{}\n", &line[word.len()..])
        }
        None => format!("{line}\n"),
    };
    text.lines().map(paint).collect()
}

/// A reader that has gone away has seen all that it wanted, so that is no error.
fn print(text: &str, format: Format) -> Result<(), String> {
    let written = match format {
        Format::Json => writeln!(std::io::stdout(), "{text}"),
        Format::Text => anstream::stdout().write_all(colour(text).as_bytes()),
    };
    match written.and_then(|()| std::io::stdout().flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot write to standard output: {error}")),
        _ => Ok(()),
    }
}

pub fn finish(printout: Outcome<Printout>, format: Format) -> ExitCode {
    let rendered =
        printout.and_then(|printout| Ok(((printout.render)(format)?, printout.has_findings, printout.trouble)));
    let trouble = match rendered {
        Ok((text, has_findings, trouble)) => match print(&text, format).err().or(trouble) {
            None => return ExitCode::from(u8::from(has_findings)),
            Some(trouble) => trouble,
        },
        Err(error) => {
            if let (Format::Json, Ok(text)) = (format, json(&serde_json::json!({ "error": error.to_string() }))) {
                let _ = print(&text, format);
            }
            error.to_string()
        }
    };
    say(trouble);
    ExitCode::from(2)
}
