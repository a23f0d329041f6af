//! A three-way merge of lines, in which changes to neighbouring lines are no conflict.

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// What one side did at one line of the base.
#[derive(Clone, Default)]
struct Fate<'a> {
    inserted_before: &'a [&'a str],
    /// Empty if the line was removed.
    replacement: Option<&'a str>,
}

/// One for each line of `base`, and one for its end.
fn fates<'a>(base: &[&str], side: &'a [&'a str]) -> Vec<Fate<'a>> {
    let mut fates = vec![Fate::default(); base.len() + 1];
    let (mut old_at, mut new_at) = (0, 0);
    for operation in capture_diff_slices(Algorithm::Patience, base, side) {
        let (old, new) = (
            operation.old_range().len(),
            &side[new_at..][..operation.new_range().len()],
        );
        if operation.tag() != DiffTag::Equal {
            for offset in 0..old {
                fates[old_at + offset].replacement =
                    Some(new.get(offset).copied().unwrap_or_default());
            }
            fates[old_at + old].inserted_before = new.get(old..).unwrap_or_default();
        }
        (old_at, new_at) = (old_at + old, new_at + new.len());
    }
    fates
}

/// Fails with the number of a line of `base` that the sides changed in different ways.
pub fn merge_lines(base: &str, ours: &str, theirs: &str) -> Result<String, usize> {
    let [base, ours, theirs] =
        [base, ours, theirs].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut merged = Vec::new();
    for (at, (ours, theirs)) in fates(&base, &ours)
        .into_iter()
        .zip(fates(&base, &theirs))
        .enumerate()
    {
        let shared = ours
            .inserted_before
            .iter()
            .zip(theirs.inserted_before)
            .take_while(|(a, b)| a == b)
            .count();
        let is_repeat = shared == ours.inserted_before.len().min(theirs.inserted_before.len());
        merged.extend(theirs.inserted_before);
        merged.extend(&ours.inserted_before[if is_repeat { shared } else { 0 }..]);
        merged.extend(match (ours.replacement, theirs.replacement) {
            (Some(ours), Some(theirs)) if ours != theirs => return Err(at + 1),
            (ours, theirs) => ours.or(theirs).or(base.get(at).copied()),
        });
    }
    let mut text = String::new();
    for line in merged.into_iter().filter(|line: &&str| !line.is_empty()) {
        // A side's last line may lack its end.
        let gap = if text.is_empty() || text.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        text.extend([gap, line]);
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_side_that_changed_nothing_takes_nothing_away(base in "([abc]\n){0,12}", side in "([abcd]\n){0,12}") {
            prop_assert_eq!(merge_lines(&base, &base, &side), Ok(side.clone()));
            prop_assert_eq!(merge_lines(&base, &side, &base), Ok(side.clone()));
            prop_assert_eq!(merge_lines(&base, &side, &side), Ok(side.clone()));
        }
    }
}
