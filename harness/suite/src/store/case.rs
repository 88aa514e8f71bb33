//! A case as text.

use callconv_abi::{Dialect, parse};
use callconv_cases::{Case, Direction, Scenario};
use serde::{Deserialize, Serialize};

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
        let signature = parse(&text.prototype).map_err(|error| format!("in the prototype, {error}"))?.signature;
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
