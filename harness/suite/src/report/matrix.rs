//! The counts behind the table of convention by check.

use std::collections::BTreeMap;

use callconv_abi::{Check, Convention};
use callconv_cases::Direction;
use callconv_findings::Symptom;
use serde::{Deserialize, Serialize};

/// The cases of one convention in one direction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    /// The convention.
    pub convention: Convention,
    /// The direction.
    pub direction: Direction,
    /// How many passed every check.
    pub passed: u64,
    /// How many failed, by the first check that did. Known failures are among them.
    pub failed: BTreeMap<Check, u64>,
    /// How many of those went on to fail each other check.
    #[serde(default)]
    pub also_failed: BTreeMap<Check, u64>,
    /// How many of the failures of each check are known, disputed or uncovered, and so no finding.
    #[serde(default)]
    pub excused: BTreeMap<Check, u64>,
    /// How many were declined, or outside what was declared.
    pub unsupported: u64,
    /// How many were not run because they would have repeated a crash or a hang.
    pub skipped: u64,
}

impl Cell {
    /// All of its cases.
    pub fn total(&self) -> u64 {
        self.judged() + self.unsupported + self.skipped
    }

    /// Those that were run to a verdict.
    pub fn judged(&self) -> u64 {
        self.passed + self.failed.values().sum::<u64>()
    }

    /// What its row says under a check: "ok", a count of new or else of known failures, or a dash if nothing passed it.
    pub fn under(&self, check: Check) -> String {
        match (self.failing(check), self.unexcused(check)) {
            (0, _) if self.passed == 0 => "-".into(),
            (0, _) => "ok".into(),
            (known, 0) => format!("{known} known"),
            (_, new) => format!("{new} failed"),
        }
    }

    /// Whether any of its failures is a finding, or undecided.
    pub fn has_new_failures(&self) -> bool {
        Check::ALL.into_iter().any(|check| self.unexcused(check) > 0)
    }

    fn unexcused(&self, check: Check) -> u64 {
        self.failing(check).saturating_sub(self.excused.get(&check).copied().unwrap_or(0))
    }

    pub(super) fn excuse_all(&mut self) {
        self.excused = Check::ALL.into_iter().map(|check| (check, self.failing(check))).filter(|it| it.1 > 0).collect();
    }

    fn failing(&self, check: Check) -> u64 {
        [&self.failed, &self.also_failed].iter().filter_map(|counts| counts.get(&check)).sum()
    }

    pub(crate) fn count_failure(&mut self, symptoms: &[Symptom], excused: &[Check]) {
        for (position, Symptom { check, .. }) in symptoms.iter().enumerate() {
            let counts = if position == 0 { &mut self.failed } else { &mut self.also_failed };
            if !symptoms[..position].iter().any(|earlier| earlier.check == *check) {
                *counts.entry(*check).or_default() += 1;
                if excused.contains(check) {
                    *self.excused.entry(*check).or_default() += 1;
                }
            }
        }
    }
}

/// A cell for each convention and direction.
#[derive(Debug)]
pub(crate) struct Tally(pub(super) Vec<Cell>);

impl Default for Tally {
    fn default() -> Self {
        let empty = |convention, direction| Cell {
            convention,
            direction,
            passed: 0,
            failed: BTreeMap::new(),
            also_failed: BTreeMap::new(),
            excused: BTreeMap::new(),
            unsupported: 0,
            skipped: 0,
        };
        Self(
            Convention::ALL
                .iter()
                .flat_map(|convention| Direction::ALL.map(|direction| empty(*convention, direction)))
                .collect(),
        )
    }
}

impl Tally {
    pub(crate) fn cell(&mut self, convention: Convention, direction: Direction) -> &mut Cell {
        &mut self.0[2 * convention as usize + direction as usize]
    }
}

/// The cases against one partner: a compiler or the probe.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    /// The partner.
    pub against: String,
    /// The cells that have any cases, in order.
    pub cells: Vec<Cell>,
}

impl Table {
    pub(super) fn add(&mut self, cells: Vec<Cell>) {
        for cell in cells.into_iter().filter(|cell| cell.total() > 0) {
            match self
                .cells
                .binary_search_by_key(&(cell.convention, cell.direction), |own| (own.convention, own.direction))
            {
                Err(position) => self.cells.insert(position, cell),
                Ok(position) => {
                    let own = &mut self.cells[position];
                    (own.passed, own.unsupported, own.skipped) =
                        (own.passed + cell.passed, own.unsupported + cell.unsupported, own.skipped + cell.skipped);
                    for (sums, more) in [
                        (&mut own.failed, cell.failed),
                        (&mut own.also_failed, cell.also_failed),
                        (&mut own.excused, cell.excused),
                    ] {
                        more.into_iter().for_each(|(check, count)| *sums.entry(check).or_default() += count);
                    }
                }
            }
        }
    }

    /// The checks that get a column: those that every case makes, and any other that failed.
    pub fn checks(&self) -> Vec<Check> {
        use Check::*;
        let is_shown = |check: &Check| {
            matches!(check, Argument | Result | Stack | Register | X87 | Crash | Hang)
                || self.cells.iter().any(|cell| cell.failing(*check) > 0)
        };
        Check::ALL.into_iter().filter(is_shown).collect()
    }

    /// The heading, and then a row for each cell that is supported at all. The report's remarks count the rest.
    pub fn rows(&self) -> Vec<Vec<String>> {
        let checks = self.checks();
        let any_unrun = self.cells.iter().any(|cell| cell.judged() < cell.total());
        let heading = ["convention", "direction", "cases"].into_iter().chain(checks.iter().map(|check| check.name()));
        let heading = heading.chain(any_unrun.then_some("not run")).map(str::to_owned).collect();
        let row = |cell: &Cell| {
            let start = [cell.convention.to_string(), cell.direction.to_string(), cell.judged().to_string()];
            let unrun = any_unrun.then(|| (cell.total() - cell.judged()).to_string());
            start.into_iter().chain(checks.iter().map(|check| cell.under(*check))).chain(unrun).collect()
        };
        [heading].into_iter().chain(self.cells.iter().filter(|cell| cell.unsupported < cell.total()).map(row)).collect()
    }
}
