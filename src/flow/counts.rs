//! Reads the numbers that a run reports for one axis, and makes sure that they add up.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::contract::COMMON_PARTS;
use crate::model::{Count, secrets::redact, text::excerpt};

const LONGEST_NAME: usize = 2_000;

/// The numbers that are reported for one axis, by the name of each part.
pub(super) type Parts = BTreeMap<String, Value>;

/// `misses` are the ways of not matching that the contract lists for this axis. The error says why
/// the numbers can't be trusted.
pub(super) fn read_count(parts: &Parts, misses: &[String]) -> Result<Count, String> {
    let is_known = |name: &String| COMMON_PARTS.contains(&name.as_str()) || misses.contains(name);
    for (name, number) in parts {
        if !is_known(name) && *number != 0 {
            let name = excerpt(&redact(name), LONGEST_NAME);
            return Err(format!(
                "it counted some as `{name}`, which its contract does not list"
            ));
        }
    }
    let mut count = Count {
        assigned: read_part(parts, "assigned")?,
        matching: read_part(parts, "matching")?,
        skipped: 0,
        misses: BTreeMap::new(),
    };
    if parts.contains_key("skipped") {
        count.skipped = read_part(parts, "skipped")?;
    }
    for name in misses {
        count.misses.insert(name.clone(), read_part(parts, name)?);
    }
    if count.assigned == 0 {
        return Err("nothing was measured".into());
    }
    let numbers = count
        .misses
        .values()
        .chain([&count.matching, &count.skipped]);
    let sum: u64 = numbers.map(|&number| u64::from(number)).sum();
    if sum != u64::from(count.assigned) {
        return Err(format!("its parts add up to {sum}: {count}"));
    }
    Ok(count)
}

fn read_part(parts: &Parts, name: &str) -> Result<u32, String> {
    let number = parts
        .get(name)
        .ok_or_else(|| format!("`{name}` was not reported"))?;
    u32::deserialize(number)
        .map_err(|_| format!("`{name}` is not a whole number from 0 to {}", u32::MAX))
}

/// Describes the axes whose counts meet a condition, if any does.
pub(super) fn describe_axes(
    counts: &BTreeMap<String, Count>,
    condition: fn(&Count) -> bool,
) -> Option<String> {
    let axes = counts.iter().filter(|(_, count)| condition(count));
    let descriptions: Vec<_> = axes
        .map(|(axis, count)| format!("{axis}: {count}"))
        .collect();
    (!descriptions.is_empty()).then(|| descriptions.join("; "))
}
