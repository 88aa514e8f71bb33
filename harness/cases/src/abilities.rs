//! An adapter's description of itself, and its text form.

use std::fmt;
use std::str::FromStr;

use callconv_abi::{Signature, Type};
use serde::{Deserialize, Serialize};

use crate::{Boundaries, Feature, Features, Rules};

/// What an FFI supports. A set with no convention in it turns that job off.
///
/// ```
/// use callconv_cases::{Abilities, Feature};
///
/// let abilities: Abilities = "callconv 1\nname tiny\ncalls cdecl stdcall int64".parse()?;
/// assert_eq!(abilities.calls, Feature::Cdecl | Feature::Stdcall | Feature::Int64);
/// assert!(abilities.callbacks.is_empty());
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abilities {
    /// Its name and version, for reports.
    pub name: String,
    /// The dialect that it means to follow.
    pub dialect: Option<Rules>,
    /// What it can call.
    pub calls: Features,
    /// What it can be called as.
    pub callbacks: Features,
    /// The signatures for which it can find an export, given the undecorated name.
    pub lookup: Features,
    /// The room that it needs for a call's result.
    pub room: Room,
    /// The longest argument list that it takes, if that is under [`Self::MOST_ARGUMENTS`].
    pub most_arguments: Option<usize>,
    /// How many callbacks it can keep alive at once, if that is under [`Self::MOST_CALLBACKS`].
    pub most_callbacks: Option<usize>,
    /// The values of `#pragma pack` that it has, if it does not have all.
    pub packings: Option<Boundaries>,
    /// The alignments that it lets a record ask for, if not all.
    pub alignments: Option<Boundaries>,
}

/// The memory that an FFI's manual asks for at a call's result. Whatever lies beyond it is guarded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Room {
    /// The result's own size.
    #[default]
    Exact,
    /// That, but at least four bytes unless the result is `void`.
    Word,
    /// That and 16 bytes more.
    Spare,
}

impl Room {
    /// The bytes to give for a result of `size` bytes.
    pub fn bytes(self, size: usize) -> usize {
        match self {
            Self::Exact => size,
            Self::Word if size == 0 => 0,
            Self::Word => size.max(4),
            Self::Spare => (size + 16).next_multiple_of(32),
        }
    }
}

impl Abilities {
    /// The version of the C header and of the program protocol.
    pub const VERSION: u32 = 1;

    /// The longest argument list that is drawn.
    pub const MOST_ARGUMENTS: usize = 400;

    /// The most callbacks that are alive at once.
    pub const MOST_CALLBACKS: usize = 300;

    /// The longest argument list to try.
    pub fn argument_limit(&self) -> usize {
        self.most_arguments.unwrap_or(usize::MAX)
    }

    /// What the signature has that is beyond a stated limit.
    pub fn beyond_limits(&self, signature: &Signature) -> Option<&'static str> {
        let has_other = |stated: Option<Boundaries>, asked: fn(&Type) -> Option<u32>| {
            let is_other = |stated: Boundaries, ty: &Type| asked(ty).is_some_and(|bytes| !stated.contains(bytes));
            stated.is_some_and(|stated| signature.types().any(|ty| ty.contains(&|inner| is_other(stated, inner))))
        };
        if signature.arguments.len() > self.argument_limit() {
            Some("so many arguments")
        } else if has_other(self.packings, |ty| ty.as_record()?.pack()) {
            Some("that packing")
        } else if has_other(self.alignments, |ty| ty.as_record()?.align()) {
            Some("that alignment")
        } else {
            None
        }
    }

    /// The most callbacks to keep alive at once.
    pub fn callback_limit(&self) -> usize {
        self.most_callbacks.map_or(Self::MOST_CALLBACKS, |most| most.min(Self::MOST_CALLBACKS))
    }

    /// The same features for calls and for callbacks, and no lookup.
    pub fn both_ways(name: impl Into<String>, features: Features) -> Self {
        Self { name: name.into(), calls: features, callbacks: features, ..Self::default() }
    }

    /// Each job's keyword with its features.
    pub fn jobs(&self) -> [(&'static str, Features); 3] {
        [("calls", self.calls), ("callbacks", self.callbacks), ("lookup", self.lookup)]
    }
}

impl FromStr for Abilities {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let first = lines.next().unwrap_or_default();
        let known = Self::VERSION;
        match first.strip_prefix("callconv ").map(|version| version.trim().parse::<u32>()) {
            Some(Ok(Self::VERSION)) => {}
            Some(Ok(version)) => return Err(format!("it speaks version {version}, and this callconv speaks {known}")),
            _ => return Err(format!("its description must start with `callconv {known}`, not {first:.60?}")),
        }
        let mut abilities = Self { name: "unnamed FFI".into(), ..Self::default() };
        for line in lines {
            let (key, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            let rest = rest.trim();
            let limit = |least: usize| {
                let number = rest.parse().ok().filter(|number| *number >= least);
                number.ok_or_else(|| format!("`{key}` takes a number of at least {least}, not `{rest}`"))
            };
            let features = || match Feature::parse_all(rest)? {
                features if features.is_disjoint(Feature::OF_COMPILERS) => Ok(features),
                features => Err(format!(
                    "only compilers and Rust adapters can have these features: {}",
                    Feature::spell(features & Feature::OF_COMPILERS)
                )),
            };
            let boundaries = || rest.parse().map_err(|problem| format!("in its `{key}` line, {problem}"));
            match key {
                "name" => abilities.name = rest.to_owned(),
                "dialect" => {
                    let unknown = |_| format!("`{rest}` is not a dialect; use one of {}", Rules::NAMES.join(", "));
                    abilities.dialect = Some(rest.parse().map_err(unknown)?);
                }
                "calls" => abilities.calls |= features()?,
                "callbacks" => abilities.callbacks |= features()?,
                "lookup" => abilities.lookup |= features()?,
                "room" => {
                    let unknown = |_| format!("`{rest}` is not a kind of room; use exact, word or spare");
                    abilities.room = rest.parse().map_err(unknown)?;
                }
                "most-arguments" => abilities.most_arguments = Some(limit(4)?),
                "most-callbacks" => abilities.most_callbacks = Some(limit(1)?),
                "packings" => abilities.packings = Some(boundaries()?),
                "alignments" => abilities.alignments = Some(boundaries()?),
                _ => {
                    return Err(format!(
                        "`{key}` starts no line; use name, dialect, calls, callbacks, lookup, room, most-arguments, \
                         most-callbacks, packings or alignments"
                    ));
                }
            }
        }
        match abilities.jobs().iter().find(|(_, set)| !set.is_empty() && set.is_disjoint(Feature::CONVENTIONS)) {
            Some((job, _)) => Err(format!("its `{job}` line names no convention")),
            None => Ok(abilities),
        }
    }
}

impl fmt::Display for Abilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "callconv {}\nname {}", Self::VERSION, self.name)?;
        if let Some(dialect) = self.dialect {
            writeln!(f, "dialect {dialect}")?;
        }
        if self.room != Room::Exact {
            writeln!(f, "room {}", self.room)?;
        }
        self.most_arguments.iter().try_for_each(|most| writeln!(f, "most-arguments {most}"))?;
        self.most_callbacks.iter().try_for_each(|most| writeln!(f, "most-callbacks {most}"))?;
        self.packings.iter().try_for_each(|packings| writeln!(f, "packings {packings}"))?;
        self.alignments.iter().try_for_each(|alignments| writeln!(f, "alignments {alignments}"))?;
        let spell = |features: Features| Feature::spell(features - Feature::OF_COMPILERS);
        self.jobs().iter().try_for_each(|(job, features)| writeln!(f, "{job} {}", spell(*features)))
    }
}
