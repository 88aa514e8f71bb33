//! A file that a worker and the suite both map. The worker writes each outcome there the moment it is known, so a
//! crash loses nothing and costs no system call to prepare for. Replies travel here too, out of reach of whatever
//! the FFI prints.

use std::fs::File;
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use callconv_abi::{Check, Convention};
use callconv_cases::{Case, Direction};
use memmap2::MmapRaw;

use crate::course::signature_hash;
use crate::wire::Reply;

/// The most cases that one job can explore.
pub const CAPACITY: usize = 1 << 15;
const REPLY_BYTES: usize = 1 << 20;

/// The same on 32-bit and 64-bit hosts.
#[repr(C)]
struct Page {
    started: AtomicU32,
    answered: AtomicU32,
    death: AtomicU32,
    reply_length: AtomicU32,
    records: [[AtomicU64; 2]; CAPACITY],
    reply: [AtomicU8; REPLY_BYTES],
}

/// How an explored case went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It has started and nothing more is known.
    Running,
    /// Every check held.
    Passed,
    /// This check failed first.
    Failed(Check),
    /// It was not tried, for the reason with this index.
    Declined(u8),
    /// It met the skip condition with this index.
    Skipped(u8),
}

/// One explored case.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// A hash of its signature and dialect.
    pub signature: u64,
    /// Its convention.
    pub convention: Convention,
    /// Its direction.
    pub direction: Direction,
    /// How many calls were really made.
    pub calls: u16,
    /// How it went.
    pub outcome: Outcome,
}

impl Record {
    /// The record of a case that has just started.
    pub fn of(case: &Case) -> Self {
        let (signature, convention) = (signature_hash(case), case.signature.convention);
        Self { signature, convention, direction: case.direction, calls: 0, outcome: Outcome::Running }
    }
}

/// What a worker managed to say as it died.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Death {
    /// The watchdog ended it.
    Hang,
    /// An exception with this code went unhandled.
    Exception(u32),
}

/// One side's view of the shared file.
#[derive(Debug)]
pub struct Ledger(MmapRaw);

impl Ledger {
    /// The size of the file.
    pub const BYTES: usize = size_of::<Page>();

    /// Maps a file of [`Self::BYTES`].
    pub fn map(file: &File) -> io::Result<Self> {
        let map = MmapRaw::map_raw(file)?;
        if map.len() == Self::BYTES { Ok(Self(map)) } else { Err(io::Error::other("the ledger has the wrong size")) }
    }

    fn page(&self) -> &Page {
        // SAFETY: the mapping has the page's size and alignment, and atomics may be shared and hold any bits.
        unsafe { &*self.0.as_ptr().cast() }
    }

    /// Forgets the last job.
    pub fn clear(&self) {
        let page = self.page();
        [&page.started, &page.death, &page.reply_length, &page.answered].iter().for_each(|word| word.store(0, Release));
    }

    /// How many cases of this job have started.
    pub fn started(&self) -> usize {
        (self.page().started.load(Acquire) as usize).min(CAPACITY)
    }

    /// Writes the record at `position`, which is that of the last case or of a new one.
    pub fn write(&self, position: usize, record: Record) {
        let [kind, detail] = match record.outcome {
            Outcome::Running => [0, 0],
            Outcome::Passed => [1, 0],
            Outcome::Failed(check) => [2, check as u8],
            Outcome::Declined(reason) => [3, reason],
            Outcome::Skipped(condition) => [4, condition],
        };
        let [low, high] = record.calls.to_le_bytes();
        let packed = [kind, detail, record.convention as u8, record.direction as u8, low, high, 0, 0];
        let slot = &self.page().records[position];
        slot[0].store(record.signature, Relaxed);
        slot[1].store(u64::from_le_bytes(packed), Relaxed);
        self.page().started.store(position as u32 + 1, Release);
    }

    /// Reads a record. A wild write by the FFI may have garbled it, so no value is out of range.
    pub fn read(&self, position: usize) -> Record {
        fn choose<T: Copy>(all: &[T], index: u8) -> T {
            all[usize::from(index) % all.len()]
        }
        let slot = &self.page().records[position];
        let [kind, detail, convention, direction, low, high, ..] = slot[1].load(Relaxed).to_le_bytes();
        let failed = Outcome::Failed(choose(&Check::ALL, detail));
        Record {
            signature: slot[0].load(Relaxed),
            convention: choose(&Convention::ALL, convention),
            direction: choose(&Direction::ALL, direction),
            calls: u16::from_le_bytes([low, high]),
            outcome: choose(
                &[Outcome::Running, Outcome::Passed, failed, Outcome::Declined(detail), Outcome::Skipped(detail)],
                kind,
            ),
        }
    }

    /// Leaves a reply that stands if the worker dies before it can give a later one.
    pub fn draft(&self, reply: &Reply) {
        let page = self.page();
        let bytes = serde_json::to_vec(reply).unwrap_or_default();
        if bytes.len() > REPLY_BYTES {
            return self
                .draft(&Reply::Unusable(format!("the reply takes {} bytes; the limit is {REPLY_BYTES}", bytes.len())));
        }
        page.reply_length.store(0, Release);
        page.reply.iter().zip(&bytes).for_each(|(cell, byte)| cell.store(*byte, Relaxed));
        page.reply_length.store(bytes.len() as u32, Release);
    }

    /// Gives the final reply.
    pub fn answer(&self, reply: &Reply) {
        self.draft(reply);
        self.page().answered.store(1, Release);
    }

    /// Whether the reply is final.
    pub fn is_answered(&self) -> bool {
        self.page().answered.load(Acquire) != 0
    }

    /// The latest reply, final or not.
    pub fn reply(&self) -> Option<Reply> {
        let cells = self.page().reply.get(..self.page().reply_length.load(Acquire) as usize)?;
        serde_json::from_slice(&cells.iter().map(|cell| cell.load(Relaxed)).collect::<Vec<u8>>()).ok()
    }

    /// Says why the worker is about to end.
    pub fn set_death(&self, death: Death) {
        let code = match death {
            Death::Hang => u32::MAX,
            Death::Exception(code) => code,
        };
        self.page().death.store(code, Release);
    }

    /// Why the worker ended, if it could say.
    pub fn death(&self) -> Option<Death> {
        match self.page().death.load(Acquire) {
            0 => None,
            u32::MAX => Some(Death::Hang),
            code => Some(Death::Exception(code)),
        }
    }
}
