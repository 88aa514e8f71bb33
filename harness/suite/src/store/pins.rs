//! What the catalogue's cases did when the known failures were blessed.
//!
//! Each catalogue is one key, such as `"msvc callback fastcall plain"`. Its value is zlib-compressed text in base64,
//! with a line for each item that did not pass: how far it is from the item before, and then its symptoms, or `?` if
//! it was skipped.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use callconv_cases::Catalogue;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde::{Deserialize, Serialize};

use super::Before;

/// Far more than every item with every symptom.
const MOST_TEXT_BYTES: usize = 8 << 20;

/// The pinned cases of a known-failures file. Any that it does not list passed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, String>", into = "BTreeMap<String, String>")]
pub struct Pins(BTreeMap<Catalogue, BTreeMap<u64, Before>>);

impl Pins {
    pub(crate) fn get(&self, catalogue: Catalogue, item: u64) -> Before {
        self.0.get(&catalogue).and_then(|items| items.get(&item)).cloned().unwrap_or(Before::Ran(Vec::new()))
    }

    pub(crate) fn add(&mut self, catalogue: Catalogue, item: u64, outcome: Before) {
        self.0.entry(catalogue).or_default().entry(item).or_insert(Before::Ran(Vec::new())).join(outcome);
    }
}

fn encode(items: &BTreeMap<u64, Before>) -> String {
    let (mut text, mut last) = (String::new(), 0);
    for (item, outcome) in items {
        let words = match outcome {
            Before::Ran(symptoms) => symptoms.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "),
            Before::Skipped | Before::Unknown => "?".into(),
        };
        text += &format!("{} {words}\n", item - std::mem::replace(&mut last, *item));
    }
    BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(text.as_bytes(), 9))
}

fn decode(encoded: &str) -> Option<BTreeMap<u64, Before>> {
    let bytes = BASE64_STANDARD.decode(encoded.trim()).ok()?;
    let text = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&bytes, MOST_TEXT_BYTES).ok()?;
    let (mut items, mut item) = (BTreeMap::new(), 0_u64);
    for line in String::from_utf8(text).ok()?.lines() {
        let (distance, words) = line.split_once(' ')?;
        item = item.checked_add(distance.parse().ok()?)?;
        let symptoms = || words.split_whitespace().map(|word| word.parse().ok()).collect::<Option<_>>();
        items.insert(item, if words == "?" { Before::Skipped } else { Before::Ran(symptoms()?) });
    }
    Some(items)
}

fn catalogue_of(key: &str) -> Option<Catalogue> {
    fn read<T: DeserializeOwned>(word: &str) -> Option<T> {
        T::deserialize(IntoDeserializer::<value::Error>::into_deserializer(word)).ok()
    }
    let [dialect, direction, convention, scenario] = key.split(' ').collect::<Vec<_>>()[..] else { return None };
    Some(Catalogue {
        dialect: read(dialect)?,
        direction: read(direction)?,
        convention: read(convention)?,
        scenario: read(scenario)?,
    })
}

impl TryFrom<BTreeMap<String, String>> for Pins {
    type Error = String;

    fn try_from(table: BTreeMap<String, String>) -> Result<Self, String> {
        let read = |(key, encoded): (String, String)| {
            let damaged = || format!("the pinned cases under {key:.60?} are damaged; delete that line and bless again");
            catalogue_of(&key).zip(decode(&encoded)).ok_or_else(damaged)
        };
        table.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl From<Pins> for BTreeMap<String, String> {
    fn from(pins: Pins) -> Self {
        let key = |it: &Catalogue| format!("{} {} {} {}", it.dialect, it.direction, it.convention, it.scenario);
        pins.0.iter().map(|(catalogue, items)| (key(catalogue), encode(items))).collect()
    }
}
