//! Does the same jobs over and over, and says how much memory the process then holds.

use callconv_abi::{Answers, Check};
use callconv_cases::Case;
use callconv_findings::Verdict;
use callconv_protocol::Repeated;
use callconv_thunk::system::private_bytes;

use crate::case::{Judge, Observer, Partner, Unusable};
use crate::process;

/// Runs `cases` in order, so many `times`, unless one is declined or fails a check that is not `tolerated`.
pub(crate) fn repeat(
    judge: &Judge<'_>,
    cases: &[Case],
    times: u64,
    tolerated: &[Check],
    answers: Answers,
) -> Result<Repeated, Unusable> {
    judge.keep_declarations();
    for _ in 0..times {
        for (position, case) in cases.iter().enumerate() {
            process::pulse();
            match judge.run(case, Partner::probe(answers), &Observer::quiet())? {
                Verdict::Passed => {}
                Verdict::Failed(failures) if failures.iter().all(|it| tolerated.contains(&it.fault.check)) => {}
                verdict => return Ok(Repeated::Stopped { position: Some(position), verdict }),
            }
        }
    }
    let committed_bytes =
        private_bytes().ok_or_else(|| Unusable("the system does not say how much memory is in use".into()))?;
    Ok(Repeated::Done { committed_bytes })
}
