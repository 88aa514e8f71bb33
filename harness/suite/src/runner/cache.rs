//! Keeps compiled signatures. A worker stops at its first failure, and experiments repeat each other, so most would
//! otherwise be compiled several times.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use callconv_abi::Signature;
use callconv_compile::Halves;

use super::batch::{Batch, Compilers};
use crate::{Error, Suite};

/// Past this many, it starts afresh, so that a hunt does not fill the disk.
const MOST_SIGNATURES: usize = 30_000;

/// Where one signature's recorders are.
#[derive(Clone, Debug)]
pub(super) struct Built {
    pub(super) batch: Arc<Batch>,
    pub(super) number: u64,
}

type Index = HashMap<Signature, Vec<Built>>;

#[derive(Default)]
pub(super) struct Cache {
    indices: Mutex<Vec<(Compilers, Index)>>,
    has_rejected: AtomicBool,
    /// The first failure of a compiler that no one signature is to blame for.
    pub(super) oddity: OnceLock<String>,
}

impl Cache {
    /// Whether a compiler has failed on some signature.
    pub(super) fn has_rejected(&self) -> bool {
        self.has_rejected.load(Relaxed)
    }

    /// Each of the signatures, under its own number.
    pub(super) fn numbered(
        &self,
        compilers: &Compilers,
        signatures: &[(u64, Signature)],
        suite: &Suite<'_>,
    ) -> Result<Vec<Built>, Error> {
        let kept: Vec<_> = signatures.iter().map(|(number, it)| self.find(compilers, it, Some(*number))).collect();
        let missing = signatures.iter().zip(&kept).filter(|(_, kept)| kept.is_none()).map(|(it, _)| it.clone());
        let mut new =
            self.build(compilers, missing.collect(), Halves::Callees, suite)?.into_iter().map(|(_, built)| built);
        Ok(kept.into_iter().filter_map(|kept| kept.or_else(|| new.next())).collect())
    }

    /// Each of the signatures, under any number.
    pub(super) fn any(
        &self,
        compilers: &Compilers,
        signatures: &[&Signature],
        suite: &Suite<'_>,
    ) -> Result<Vec<Built>, Error> {
        let kept: Vec<_> = signatures.iter().map(|signature| self.find(compilers, signature, None)).collect();
        let mut seen = HashSet::new();
        let missing =
            signatures.iter().zip(&kept).filter(|(signature, kept)| kept.is_none() && seen.insert(**signature));
        let missing = (0..).zip(missing.map(|(signature, _)| (*signature).clone())).collect();
        // Each of two compilers may next be tried by itself, to tell which is at fault.
        let new: HashMap<Signature, Built> = self.build(compilers, missing, Halves::Both, suite)?.into_iter().collect();
        Ok(kept
            .into_iter()
            .zip(signatures)
            .map(|(kept, signature)| kept.unwrap_or_else(|| new[*signature].clone()))
            .collect())
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(Compilers, Index)>> {
        self.indices.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, compilers: &Compilers, signature: &Signature, number: Option<u64>) -> Option<Built> {
        let indices = self.lock();
        let (_, index) = indices.iter().find(|(own, _)| own == compilers)?;
        index.get(signature)?.iter().find(|built| number.is_none_or(|number| built.number == number)).cloned()
    }

    fn build(
        &self,
        compilers: &Compilers,
        signatures: Vec<(u64, Signature)>,
        halves: Halves,
        suite: &Suite<'_>,
    ) -> Result<Vec<(Signature, Built)>, Error> {
        if signatures.is_empty() {
            return Ok(Vec::new());
        }
        let batches = match compilers.build(&signatures, halves, suite) {
            Err(error @ Error::OnlyTogether { .. }) if signatures.len() > 1 => {
                self.oddity.get_or_init(|| format!("{error}; they were built in smaller groups"));
                let parts = signatures.chunks(signatures.len().div_ceil(2));
                let parts = parts.map(|part| self.build(compilers, part.to_vec(), halves, suite));
                return Ok(parts.collect::<Result<Vec<_>, Error>>()?.concat());
            }
            other => other?,
        };
        let mut asked_for = Vec::new();
        for (own, batch) in batches {
            self.has_rejected.fetch_or(!batch.rejected.is_empty(), Relaxed);
            let batch = Arc::new(batch);
            let locate = |(number, signature): &(u64, Signature)| {
                (signature.clone(), Built { batch: Arc::clone(&batch), number: *number })
            };
            asked_for.extend(signatures.iter().filter(|_| own == *compilers).map(locate));
            self.keep(own, signatures.iter().map(locate));
        }
        Ok(asked_for)
    }

    fn keep(&self, compilers: Compilers, new: impl Iterator<Item = (Signature, Built)>) {
        let mut indices = self.lock();
        indices.retain(|(_, index)| index.len() < MOST_SIGNATURES);
        let position = indices.iter().position(|(own, _)| *own == compilers).unwrap_or_else(|| {
            indices.push((compilers, Index::new()));
            indices.len() - 1
        });
        new.for_each(|(signature, built)| indices[position].1.entry(signature).or_default().push(built));
    }
}
