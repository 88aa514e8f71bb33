//! Says why a case failed, where that can be seen, and draws the registers and the stack.

use callconv_abi::{Check, Fault, Location, Return, Slot};
use callconv_cases::{Case, Direction, value};
use callconv_findings::{Failure, Row};
use callconv_thunk::raw::{Frame, Image};

use super::trial::{Trial, detail_of_argument};

/// Longer pictures lose their sound rows first.
const MOST_ROWS: usize = 40;

/// Whatever was seen of a call when it failed.
#[derive(Clone, Default)]
pub(super) struct Evidence<'a> {
    /// The registers and the stack at the callee's entry.
    pub(super) image: Option<&'a Image>,
    /// The arguments as the callee saw them.
    pub(super) arguments: Option<Vec<Vec<u8>>>,
    pub(super) wrong_argument: Option<usize>,
    pub(super) popped: Option<i32>,
    /// The right pop, where a compiler gave it.
    pub(super) proper_pop: Option<i32>,
    pub(super) result: Option<&'a [u8]>,
    pub(super) x87_depth: Option<u32>,
    pub(super) x87_leak: bool,
}

pub(super) fn explain(trial: &Trial<'_>, evidence: &Evidence<'_>, failure: &mut Failure) {
    let (case, placement) = (&*trial.received, trial.plan.placement());
    if let (Some(index), Some(image), Some(seen)) = (evidence.wrong_argument, evidence.image, &evidence.arguments) {
        let (name, home) = (case.signature.argument_name(index), placement.arguments[index]);
        // A caller has put the right value somewhere. A callee has read something else from somewhere.
        let arrived = find(case, index, &case.values[index], image, home).filter(|_| case.direction == Direction::Call);
        let astray = arrived
            .map(|place| format!("arrived {place}"))
            .or_else(|| find(case, index, &seen[index], image, home).map(|place| format!("was read {place}")));
        failure.sighting = astray.as_ref().map(|astray| format!("{name} {astray}; it belongs {}", at(home)));
        failure.mark = format!("{name} {}", astray.unwrap_or_default());
    }
    let proper = evidence.proper_pop.unwrap_or(placement.popped as i32);
    if let Some(popped) = evidence.popped.filter(|popped| *popped != proper) {
        failure.mark = format!("{:+}", i64::from(popped) - i64::from(proper));
    }
    if evidence.x87_leak && matches!(placement.result, Return::St0(_)) {
        failure.hints.push("the FFI left it on the x87 stack".into());
    }
    failure.picture = picture(trial, evidence, proper);
}

/// Fails the trial if an argument is plainly somewhere else in `image` than where the model puts it.
pub(super) fn blame_misplaced_argument(trial: &Trial<'_>, image: &Image) {
    let case = &*trial.received;
    for (index, home) in trial.plan.placement().arguments.iter().enumerate() {
        if let Some(place) = find(case, index, &case.values[index], image, *home) {
            let expected = format!("{} belongs {}", case.signature.argument_name(index), at(*home));
            let fault = Fault::new(Check::Argument, expected, format!("it arrived {place}, and the callee crashed"));
            return trial.fail(
                fault.with_detail(detail_of_argument(index)),
                &Evidence { image: Some(image), ..Evidence::default() },
            );
        }
    }
}

fn at(location: Location) -> String {
    match location {
        Location::Pointer(slot) => format!("behind a pointer {}", at(Location::Value(slot))),
        Location::Value(Slot::Stack(_)) => format!("at {location}"),
        _ => format!("in {location}"),
    }
}

/// Where `image` holds `wanted` as a value of argument `index`, unless it does so at `home`.
fn find(case: &Case, index: usize, wanted: &[u8], image: &Image, home: Location) -> Option<String> {
    let bytes = image.bytes();
    let holds = |offset: usize| {
        bytes
            .get(offset..offset + wanted.len())
            .is_some_and(|there| value::same(&case.signature.arguments[index], case.dialect, wanted, there))
    };
    if holds(Frame::offset_of(home)) && !matches!(home, Location::Pointer(_)) {
        return None;
    }
    let stack = (0..(bytes.len() - Frame::STACK) as u32).step_by(4).map(Slot::Stack);
    let words = [Slot::Ecx, Slot::Edx].into_iter().chain(stack).map(Location::Value);
    // Any copy may pass through an XMM register, but no convention puts an integer there.
    let is_floating = case.signature.arguments[index].is_homogeneous(case.dialect);
    let mut places = words.chain((0..6).filter(|_| is_floating).map(|first| Location::Xmm { first, count: 1 }));
    let found = places.find(|place| holds(Frame::offset_of(*place))).map(at);
    found.or_else(|| (wanted.len() <= 12 && holds(Frame::offset_of_slot(Slot::Eax))).then(|| "in EAX".into()))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect()
}

fn picture(trial: &Trial<'_>, evidence: &Evidence<'_>, proper_pop: i32) -> Vec<Row> {
    let (case, placement) = (&*trial.received, trial.plan.placement());
    let in_image = |location: Location, size: usize| {
        evidence.image.and_then(|image| image.bytes().get(Frame::offset_of(location)..)?.get(..size))
    };
    let mut rows: Vec<(usize, Row)> = Vec::new();
    let mut add = |location: Location, holds: String, expected: String, observed: Option<&[u8]>, wrong: bool| {
        let observed = observed.map(hex).unwrap_or_default();
        rows.push((Frame::offset_of(location), Row { place: location.to_string(), holds, expected, observed, wrong }));
    };
    if let Return::Memory(slot) = placement.result {
        add(
            Location::Value(slot),
            "hidden pointer".into(),
            "an address".into(),
            in_image(Location::Value(slot), 4),
            false,
        );
    }
    for (index, (location, right)) in placement.arguments.iter().zip(&case.values).enumerate() {
        let (name, ty) = (case.signature.argument_name(index), &case.signature.arguments[index]);
        let seen = evidence.arguments.as_ref().map(|arguments| arguments[index].as_slice());
        let is_wrong = seen.is_some_and(|seen| !value::same(ty, case.dialect, right, seen));
        let part_size = match *location {
            Location::Pointer(slot) => {
                add(
                    Location::Value(slot),
                    format!("&{name}"),
                    "an address".into(),
                    in_image(Location::Value(slot), 4),
                    is_wrong,
                );
                continue;
            }
            Location::Value(_) | Location::Registers { .. } => 4,
            Location::Mmx(_) => 8,
            Location::Xmm { count, .. } => right.len() / count as usize,
        };
        for (part, expected) in right.chunks(part_size).enumerate() {
            let (offset, number) = (part * part_size, part as u32);
            let place = match *location {
                Location::Value(Slot::Stack(start)) => Location::Value(Slot::Stack(start + 4 * number)),
                Location::Xmm { first, .. } => Location::Xmm { first: first + number, count: 1 },
                registers => registers.registers().nth(part).map_or(registers, Location::Value),
            };
            let observed = seen.map(|seen| &seen[offset..offset + expected.len()]).or(in_image(place, expected.len()));
            let holds = if part == 0 { name.clone() } else { format!("{name} + {offset}") };
            add(place, holds, hex(expected), observed, is_wrong && observed != Some(expected));
        }
    }
    // A misplaced argument often shows in a place that should be unused.
    let spare = [Slot::Ecx, Slot::Edx, Slot::Stack(placement.stack_bytes), Slot::Stack(placement.stack_bytes + 4)];
    for location in spare.map(Location::Value).into_iter().filter(|_| case.direction == Direction::Call) {
        let is_unused = !placement
            .arguments
            .iter()
            .any(|used| used.registers().any(|register| Location::Value(register) == location))
            && !matches!(placement.result, Return::Memory(slot) if Location::Value(slot) == location);
        if let Some(observed) = in_image(location, 4).filter(|_| is_unused) {
            add(location, String::new(), String::new(), Some(observed), false);
        }
    }
    rows.sort_by_key(|(offset, _)| *offset);
    let mut spare_rows = MOST_ROWS;
    let keep = |row: &Row| spare_rows.checked_sub(1).map(|left| spare_rows = left).is_some() || row.wrong;
    let mut rows: Vec<Row> = rows.into_iter().map(|(_, row)| row).filter(keep).take(2 * MOST_ROWS).collect();

    let popped = evidence.popped.map(|popped| format!("{popped} bytes")).unwrap_or_default();
    let wrong = evidence.popped.is_some_and(|popped| popped != proper_pop);
    rows.push(Row {
        place: "on return".into(),
        holds: "popped".into(),
        expected: format!("{proper_pop} bytes"),
        observed: popped,
        wrong,
    });
    if let Some(ty) = &case.signature.result {
        let show = |image: &[u8]| value::show(ty, case.dialect, image);
        let is_missing = evidence.x87_depth == Some(0) && matches!(placement.result, Return::St0(_));
        let observed = evidence.result.map(show).or(is_missing.then(|| "empty".into())).unwrap_or_default();
        let place =
            if matches!(placement.result, Return::Memory(_)) { "memory".into() } else { placement.result.to_string() };
        rows.push(Row {
            place,
            holds: "result".into(),
            expected: show(case.result()),
            observed,
            wrong: evidence.result.is_some() || is_missing,
        });
    }
    rows
}
