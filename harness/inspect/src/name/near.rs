//! Suggestions for a misspelt export.

const MAX_SUGGESTIONS: usize = 5;

/// The candidates that resemble `wanted`, nearest first, at most five.
///
/// Case, decoration and mangling are ignored, so `add` finds `_Add@8` and `?add@@YAHHH@Z`.
pub fn near_names(wanted: &str, candidates: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let wanted = comparable(wanted);
    let mut near: Vec<_> = candidates
        .into_iter()
        .filter_map(|name| Some((distance(&wanted, &comparable(name.as_ref()))?, name.as_ref().to_owned())))
        .collect();
    near.sort();
    near.dedup();
    // Beside a close match, far ones are noise.
    let limit = near.first().map_or(0, |(nearest, _)| nearest + 1);
    near.into_iter().filter(|(distance, _)| *distance <= limit).take(MAX_SUGGESTIONS).map(|(_, name)| name).collect()
}

fn comparable(name: &str) -> String {
    super::plain(name).trim_start_matches('_').to_lowercase()
}

fn distance(wanted: &str, candidate: &str) -> Option<usize> {
    let tolerated = (wanted.len() / 3).clamp(1, 4);
    let length_gap = wanted.len().abs_diff(candidate.len());
    if wanted.len() >= 4 && candidate.starts_with(wanted) {
        return Some(length_gap.min(tolerated + 1));
    }
    (length_gap <= tolerated).then(|| strsim::osa_distance(wanted, candidate)).filter(|&edits| edits <= tolerated)
}
