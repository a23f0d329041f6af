//! Merges lines three ways. Unlike in git, changes to neighbouring lines do not conflict.

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// What one side did at one line of the base.
#[derive(Clone, Default)]
struct LineChange<'a> {
    inserted_before: &'a [&'a str],
    /// The new text, if the line was changed. It is empty if the line was removed.
    replacement: Option<&'a str>,
}

/// Returns what `side` did at each line of `base`, and at its end.
fn line_changes<'a>(base: &[&str], side: &'a [&'a str]) -> Vec<LineChange<'a>> {
    let mut changes = vec![LineChange::default(); base.len() + 1];
    let mut old_at = 0;
    let mut new_at = 0;
    for operation in capture_diff_slices(Algorithm::Patience, base, side) {
        let old_count = operation.old_range().len();
        let new_lines = &side[new_at..][..operation.new_range().len()];
        if operation.tag() != DiffTag::Equal {
            for offset in 0..old_count {
                let replacement = new_lines.get(offset).copied().unwrap_or_default();
                changes[old_at + offset].replacement = Some(replacement);
            }
            changes[old_at + old_count].inserted_before =
                new_lines.get(old_count..).unwrap_or_default();
        }
        old_at += old_count;
        new_at += new_lines.len();
    }
    changes
}

/// Returns the text with both sides' changes. Fails with the number of a line of `base` that the
/// sides changed in different ways.
pub fn merge_lines(base: &str, ours: &str, theirs: &str) -> Result<String, usize> {
    let [base, ours, theirs] =
        [base, ours, theirs].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let our_changes = line_changes(&base, &ours);
    let their_changes = line_changes(&base, &theirs);
    let mut merged = Vec::new();
    for (at, (ours, theirs)) in our_changes.iter().zip(&their_changes).enumerate() {
        merged.extend(theirs.inserted_before);
        merged.extend(without_repeat(ours.inserted_before, theirs.inserted_before));
        let line = match (ours.replacement, theirs.replacement) {
            (Some(ours), Some(theirs)) if ours != theirs => return Err(at + 1),
            (ours, theirs) => ours.or(theirs).or(base.get(at).copied()),
        };
        merged.extend(line);
    }
    Ok(join(&merged))
}

/// Returns what is left to insert of `ours` after `theirs`. Where one insertion is the start of the
/// other, the lines that they share are kept only once.
fn without_repeat<'a>(ours: &'a [&'a str], theirs: &[&str]) -> &'a [&'a str] {
    let shared = ours.len().min(theirs.len());
    if ours[..shared] == theirs[..shared] {
        &ours[shared..]
    } else {
        ours
    }
}

fn join(lines: &[&str]) -> String {
    let mut text = String::new();
    for line in lines.iter().filter(|line| !line.is_empty()) {
        // A side's last line may lack its line ending.
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.push_str(line);
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_side_that_changed_nothing_takes_nothing_away(
            base in "([abc]\n){0,12}",
            side in "([abcd]\n){0,12}",
        ) {
            prop_assert_eq!(merge_lines(&base, &base, &side), Ok(side.clone()));
            prop_assert_eq!(merge_lines(&base, &side, &base), Ok(side.clone()));
            prop_assert_eq!(merge_lines(&base, &side, &side), Ok(side.clone()));
        }
    }
}
