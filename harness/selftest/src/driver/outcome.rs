//! What the suite made of each deliberate fault.

use std::fmt;

use callconv_abi::Rule;
use callconv_suite::report::{columns, count};
use serde::Serialize;

/// One deliberate fault, and what the suite made of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Injected {
    /// `callee`, `mismatch` or `ffi`.
    pub kind: &'static str,
    /// The fault.
    pub name: String,
    /// Whether it was noticed and rightly diagnosed.
    pub caught: bool,
    /// What the suite said.
    pub diagnosis: String,
    /// For an FFI, the rule that the suite had to name.
    pub rule: Option<Rule>,
    /// For an FFI, how many cases it got through first.
    pub survived: Option<u64>,
}

/// The outcome of every fault.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Selftest {
    /// The seed with which the broken FFIs were run.
    pub seed: u64,
    /// The faults.
    pub faults: Vec<Injected>,
    /// The mismatches that are no fault, because the two are the same at the machine level.
    pub indistinguishable: Vec<String>,
    /// What could not be tried, and why.
    pub not_run: Vec<String>,
}

impl Selftest {
    /// Whether every fault was caught.
    pub fn passed(&self) -> bool {
        self.faults.iter().all(|fault| fault.caught)
    }
}

impl From<Injected> for Selftest {
    fn from(fault: Injected) -> Self {
        Self { faults: vec![fault], ..Self::default() }
    }
}

impl fmt::Display for Selftest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (kind, title) in
            [("callee", "Faulty callees"), ("mismatch", "Declared against actual convention"), ("ffi", "Broken FFIs")]
        {
            let row = |fault: &Injected| {
                let survived = fault.survived.map(|cases| format!("survived {}", count(cases, "case")));
                let verdict = if fault.caught { "caught" } else { "MISSED" };
                [verdict.into(), fault.name.clone()]
                    .into_iter()
                    .chain(survived)
                    .chain([fault.diagnosis.clone()])
                    .collect()
            };
            let rows: Vec<Vec<String>> = self.faults.iter().filter(|fault| fault.kind == kind).map(row).collect();
            if !rows.is_empty() {
                writeln!(f, "{title}\n{}\n", columns(rows))?;
            }
        }
        if !self.indistinguishable.is_empty() {
            writeln!(f, "The same at the machine level\n {}\n", self.indistinguishable.join("\n "))?;
        }
        self.not_run.iter().try_for_each(|reason| writeln!(f, "note  not run: {reason}"))?;
        let caught = self.faults.iter().filter(|fault| fault.caught).count();
        write!(
            f,
            "{}  caught {caught} of {}",
            if self.passed() { "PASS" } else { "FAIL" },
            count(self.faults.len() as u64, "fault")
        )
    }
}
