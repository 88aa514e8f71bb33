//! What the shards of one run must have in common, beyond what a report says anyway. Files count by their contents,
//! since shards run on different machines.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use callconv_cases::Feature;
use callconv_suite::{Error, Options};

use crate::Outcome;
use crate::libraries::Format;
use crate::subject::Choice;

/// A value or a digest for each option that is given.
pub fn describe(choice: &Choice, baseline: Option<&Choice>, options: &Options) -> Outcome<BTreeMap<String, String>> {
    let inputs = [
        ("--cases", options.cases.map(|cases| cases.to_string())),
        ("--without", Some(Feature::spell(options.without)).filter(|words| !words.is_empty())),
        ("--time", options.time.map(|time| humantime::format_duration(time).to_string())),
        ("--cc", options.compiler.as_ref().map(|compiler| format!("{} -O{}", compiler.name(), options.level))),
        ("--timeout", Some(options.timeout).filter(|it| *it != Options::default().timeout).map(|it| format!("{it:?}"))),
        (
            "--regressions",
            (!options.regressions.is_empty()).then(|| digest(format!("{:?}", options.regressions).as_bytes())),
        ),
        ("--expect", options.expectations.as_ref().map(|expectations| digest(format!("{expectations:?}").as_bytes()))),
        ("--ffi", digest_of_adapter(choice)?),
        ("--baseline", baseline.map(digest_of_adapter).transpose()?.flatten()),
    ];
    Ok(inputs.into_iter().filter_map(|(option, value)| Some((option.to_owned(), value?))).collect())
}

fn digest_of_adapter(choice: &Choice) -> Outcome<Option<String>> {
    let Some(adapter) = &choice.ffi else { return Ok(None) };
    let scripts = choice.ffi_arguments.iter().map(PathBuf::from).filter(|argument| argument.is_file());
    let mut digests: String =
        choice.ffi_arguments.iter().filter(|it| !Path::new(it).exists()).map(|it| format!("{it}\n")).collect();
    for path in Format::of_file(adapter).with_neighbours(adapter).into_iter().chain(scripts) {
        digests += &digest(&std::fs::read(&path).map_err(Error::io("read", &path))?);
    }
    Ok(Some(digest(digests.as_bytes())))
}

fn digest(bytes: &[u8]) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(bytes);
    format!("{:016x}", hasher.finish())
}
