//! Runs many cases in a row, and writes a record of each into the shared file.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use callconv_abi::Answers;
use callconv_cases::{Case, Condition, Feature};
use callconv_findings::{Failure, Reason, Verdict};
use callconv_protocol::{Compiled, Cursor, Outcome, Record, Reply, Sequence, SharedFile, Source, Stop};

use crate::adapter::has_declared_enough;
use crate::case::{Judge, Observer, Partner, Recorders, Unusable};
use crate::process;

/// An adapter may put details in its reasons; past this many, the rest count as one.
const MOST_REASONS: usize = 40;

/// What an exploration leaves out.
pub(crate) struct Limits<'a> {
    pub(crate) avoid: &'a [Condition],
    pub(crate) stop: Stop,
}

/// Gives the reasons that the records refer to.
pub(crate) fn explore(
    judge: &Judge<'_>,
    shared: &SharedFile,
    sequence: &Sequence,
    numbers: impl Iterator<Item = u64>,
    compiled: Vec<(u64, Compiled)>,
    Limits { avoid, stop }: Limits<'_>,
    answers: Answers,
) -> Result<Vec<Reason>, Unusable> {
    let mut opened: HashMap<&str, Recorders> = HashMap::new();
    let (mut reasons, mut last_signature, mut cursor) = (Vec::new(), None, Cursor::default());
    for index in numbers {
        process::pulse();
        let case = sequence.case_reusing(index, &mut last_signature);
        let number = sequence.signature_number(index);
        let recorders = match compiled.iter().rfind(|(first, _)| *first <= number) {
            Some((_, own)) => Some(match opened.entry(&own.dll) {
                Entry::Occupied(entry) => &*entry.into_mut(),
                Entry::Vacant(entry) => &*entry.insert(Recorders::open(own)?),
            }),
            None => None,
        };
        let mut started = Record::of(&case);
        // The core finds each compiled function by its decorated name.
        if judge.is_the_core && recorders.is_some() && !case.signature.method {
            started.rules |= case.signature.name_rules(case.dialect);
        }
        shared.write(cursor, &started);
        let on_failure = |failures: &[Failure]| {
            let symptoms = failures.iter().map(Failure::symptom).collect();
            shared.write(cursor, &Record { calls: 1, symptoms, ..started });
        };
        let observer = Observer::new(false, &on_failure);
        let unfit = matches!(sequence.source, Source::Compiled(_)).then(|| out_of_scope(sequence, &case)).flatten();
        let verdict = match (unfit, recorders) {
            (Some(reason), _) => Some(Verdict::NotRun(reason)),
            _ if avoid.iter().any(|condition| condition.matches(&case)) => None,
            (_, Some(recorders)) => Some(judge.run_compiled(&case, (recorders, number), answers, &observer)?),
            (_, None) => Some(judge.run(&case, Partner::probe(answers), &observer)?),
        };
        let (outcome, is_last) = match &verdict {
            None => (Outcome::Avoided, false),
            Some(Verdict::Passed) => (Outcome::Judged, false),
            Some(failed @ Verdict::Failed(_)) => (Outcome::Judged, stop != Stop::AtCrash || failed.ends_worker()),
            Some(Verdict::NotRun(reason)) => (Outcome::NotRun(intern(&mut reasons, reason, shared)), false),
            Some(Verdict::Declined(reason)) => {
                (Outcome::Declined(intern(&mut reasons, reason, shared)), stop == Stop::AtFailureOrDecline)
            }
        };
        let symptoms = verdict.as_ref().map(Verdict::symptoms).unwrap_or_default();
        let record = Record { calls: observer.calls(), outcome, symptoms, ..started };
        shared.write(cursor, &record);
        match cursor.after(&record).filter(|_| !is_last && !has_declared_enough()) {
            Some(next) => cursor = next,
            None => break,
        }
    }
    Ok(reasons)
}

/// Compiled signatures were drawn before the adapter said what it supports.
fn out_of_scope(sequence: &Sequence, case: &Case) -> Option<Reason> {
    let scope = &sequence.scope;
    if scope.features(case.direction, case.scenario).is_disjoint(Feature::CONVENTIONS) {
        return Some(Reason::NotDeclared(format!("{}s", case.direction)));
    }
    let missing = scope.missing(case).iter().next().map(|feature| feature.to_string());
    match missing.as_deref().or(scope.abilities.beyond_limits(&case.signature)) {
        Some(what) => Some(Reason::NotDeclared(what.into())),
        None => (!scope.rules.promise(&case.signature)).then(|| "the dialects differ".into()),
    }
}

fn intern(reasons: &mut Vec<Reason>, reason: &Reason, shared: &SharedFile) -> u8 {
    let is_new = !reasons.iter().any(|known| known == reason);
    let reason = if is_new && reasons.len() >= MOST_REASONS { &"other reasons".into() } else { reason };
    reasons.iter().position(|known| known == reason).unwrap_or_else(|| {
        reasons.push(reason.clone());
        shared.draft::<()>(&Reply::Reasons(reasons.clone()));
        reasons.len() - 1
    }) as u8
}
