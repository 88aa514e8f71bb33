//! A finding and its case, in the form that users keep.

use callconv_abi::{Check, Dialect, parse_in};
use callconv_cases::{Case, Condition, Direction, Scenario};
use serde::{Deserialize, Serialize};

/// A finding as it is stored: a symptom, a condition and a witness.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The finding's id.
    pub id: String,
    /// The check that fails.
    pub check: Check,
    /// The other checks that the witness fails.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Check>,
    /// Whether it shows only against compiled code. Format 1 does not say.
    #[serde(default, rename = "needs-compiler", skip_serializing_if = "Option::is_none")]
    pub needs_compiler: Option<bool>,
    /// For [`Check::Leak`], how much each job leaks.
    #[serde(default, rename = "leaked-bytes", skip_serializing_if = "Option::is_none")]
    pub leaked_bytes: Option<u64>,
    /// For people.
    #[serde(default)]
    pub note: String,
    /// The shapes in which it fails.
    pub when: Condition,
    /// A case that fails.
    pub witness: StoredCase,
    /// For [`Check::Damage`], the later case that the witness breaks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub then: Option<StoredCase>,
}

impl Entry {
    /// Every check that it excuses.
    pub fn checks(&self) -> impl Iterator<Item = Check> {
        [self.check].into_iter().chain(self.also.iter().copied())
    }
}

/// A case that is stored as a C prototype and the bytes of its values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Text", into = "Text")]
pub struct StoredCase(pub Case);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Text {
    prototype: String,
    dialect: Dialect,
    direction: Direction,
    #[serde(default, skip_serializing_if = "Scenario::is_plain")]
    scenario: Scenario,
    /// The memory of each argument and then of the result, in hexadecimal. Left out, the values are the plain ones.
    #[serde(default)]
    values: Option<Vec<String>>,
    #[serde(default)]
    noise: Option<u32>,
}

impl From<StoredCase> for Text {
    fn from(StoredCase(case): StoredCase) -> Self {
        let Case { dialect, direction, scenario, signature, values, noise } = case;
        let values = Some(values.iter().map(hex::encode).collect());
        Self { prototype: signature.prototype(), dialect, direction, scenario, values, noise: Some(noise) }
    }
}

impl TryFrom<Text> for StoredCase {
    type Error = String;

    fn try_from(text: Text) -> Result<Self, String> {
        let signature =
            parse_in(text.dialect, &text.prototype).map_err(|error| format!("in the prototype, {error}"))?.signature;
        let mut case = Case { scenario: text.scenario, ..Case::plain(text.dialect, text.direction, signature) };
        case.noise = text.noise.unwrap_or(case.noise);
        let Some(values) = text.values else { return Ok(Self(case)) };
        if values.len() != case.values.len() {
            return Err(format!(
                "the prototype needs {} values, the result's last, but there are {}",
                case.values.len(),
                values.len()
            ));
        }
        for (number, (image, digits)) in (1..).zip(case.values.iter_mut().zip(values)) {
            let wanted = 2 * image.len();
            hex::decode_to_slice(digits.trim(), image)
                .map_err(|_| format!("value {number} must be {wanted} hexadecimal digits"))?;
        }
        Ok(Self(case))
    }
}
