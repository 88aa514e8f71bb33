//! One machine's part of a run.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// One of several machines that share a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    /// Which one, from 1.
    pub index: u64,
    /// Of how many.
    pub count: u64,
}

impl Shard {
    /// The run is not shared.
    pub const WHOLE: Self = Self { index: 1, count: 1 };
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        let is_valid = |shard: &Self| (1..=shard.count).contains(&shard.index) && shard.count <= 4096;
        parsed.filter(is_valid).ok_or_else(|| "write I/N, where I is from 1 to N and N is at most 4096".into())
    }
}
