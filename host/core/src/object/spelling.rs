//! Guesses what a misspelt word was meant to be.

/// The candidate that is at most two slips away, with case and separators set aside.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |word: &str| word.replace(['.', '_', '-'], "").to_lowercase();
    let word = plain(word);
    let slips = if word.len() > 5 { 2 } else { 1 };
    candidates
        .into_iter()
        .map(|candidate| (plain(candidate), candidate))
        .filter(|(plain, _)| plain.len().abs_diff(word.len()) <= slips)
        .map(|(plain, candidate)| (strsim::osa_distance(&word, &plain), candidate))
        .filter(|(distance, _)| *distance <= slips)
        .min()
        .map(|(_, candidate)| candidate)
}
