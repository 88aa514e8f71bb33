//! What is remembered of one pinned case.

use callconv_findings::Symptom;

/// What a case did when the known failures were blessed, or on the baseline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Before {
    /// There is no telling.
    #[default]
    Unknown,
    /// It was skipped, since others like it had ended workers.
    Skipped,
    /// It had these symptoms. With none, it passed.
    Ran(Vec<Symptom>),
}

impl Before {
    /// Whether the case ran to its end, so that running it again costs no worker.
    pub(crate) fn survived(&self) -> bool {
        matches!(self, Self::Ran(symptoms) if !symptoms.iter().any(|symptom| symptom.ends_worker()))
    }

    /// Takes in what the same signature did with other values.
    pub(crate) fn join(&mut self, other: Self) {
        let has_survived = self.survived();
        match (&mut *self, other) {
            (Self::Ran(own), Self::Ran(more)) => {
                own.extend(more);
                own.sort();
                own.dedup();
            }
            (Self::Unknown, other) => *self = other,
            (Self::Ran(_), Self::Skipped) if has_survived => *self = Self::Skipped,
            (Self::Skipped, other @ Self::Ran(_)) if !other.survived() => *self = other,
            _ => {}
        }
    }
}
