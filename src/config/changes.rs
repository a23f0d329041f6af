//! Compares two configs by the settings that say what is run, or where data goes.

use std::{collections::BTreeMap, fmt};

use toml::{Table, Value};

use crate::model::Digest;

/// By table, the settings that say only when, how often or how much. Any other counts, so a new one is safe by default.
const HARMLESS: &[(&str, &[&str])] = &[
    ("approval", &["expires"]),
    (
        "dispatch",
        &["hours", "daily_runs", "daily_usd", "breaker", "alert_after"],
    ),
    ("flow", &["rounds"]),
    (
        "gate",
        &[
            "on_stale",
            "settle",
            "steal_after",
            "schedule",
            "quorum",
            "max_close_share",
            "daily_tokens",
            "daily_usd",
        ],
    ),
    ("git", &["fetch_every", "max_age", "timeout"]),
    (
        "judge",
        &[
            "effort",
            "temperature",
            "timeout",
            "context",
            "concurrency",
            "input_price",
            "output_price",
        ],
    ),
    (
        "node",
        &[
            "slots",
            "timeout",
            "account",
            "hours",
            "daily_jobs",
            "daily_usd",
            "limit_patterns",
        ],
    ),
    ("notify", &["digest"]),
    ("probe", &["description", "timeout", "every"]),
    ("retry", &["attempts", "backoff", "max_backoff"]),
    ("subflow", &["timeout"]),
    ("verify", &["timeout"]),
];

/// A config's settings, less the harmless ones.
#[derive(Debug, Default)]
pub struct SensitiveSettings(BTreeMap<Key, Value>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    table: String,
    /// Which of several such tables it is in: that one's name, or else its number.
    instance: Option<String>,
    name: String,
}

/// One setting that was added, changed or removed.
#[derive(Debug)]
pub struct SettingChange {
    key: Key,
    old: Option<Value>,
    new: Option<Value>,
}

impl SensitiveSettings {
    /// Absent if the text is not TOML. No text is a config with no settings.
    pub fn of(text: Option<&str>) -> Option<Self> {
        let mut settings = Self::default();
        for (table, value) in text.unwrap_or_default().parse::<Table>().ok()? {
            let Value::Array(instances) = value else {
                settings.add(&table, None, value);
                continue;
            };
            for (index, instance) in instances.into_iter().enumerate() {
                let name = instance.get("name").and_then(Value::as_str);
                let label = format!(
                    "{:?}",
                    name.map_or_else(|| (index + 1).to_string(), String::from)
                );
                // Judges may share a name, and one must not hide another.
                let is_taken = settings
                    .0
                    .keys()
                    .any(|key| key.table == table && key.instance.as_ref() == Some(&label));
                settings.add(
                    &table,
                    Some(if is_taken {
                        (index + 1).to_string()
                    } else {
                        label
                    }),
                    instance,
                );
            }
        }
        Some(settings)
    }

    fn add(&mut self, table: &str, instance: Option<String>, value: Value) {
        let settings = match value {
            Value::Table(settings) => settings,
            // Serde also takes a table's settings as a list, in their order.
            other => Table::from_iter([(String::new(), other)]),
        };
        for (name, value) in settings {
            let is_harmless = HARMLESS
                .iter()
                .any(|(it, names)| *it == table && names.contains(&name.as_str()));
            if !is_harmless {
                self.0.insert(
                    Key {
                        table: table.into(),
                        instance: instance.clone(),
                        name,
                    },
                    value,
                );
            }
        }
    }

    pub fn changes_since(&self, old: &Self) -> Vec<SettingChange> {
        let removed = old.0.keys().filter(|key| !self.0.contains_key(key));
        let change = |key: &Key| SettingChange {
            key: key.clone(),
            old: old.0.get(key).cloned(),
            new: self.0.get(key).cloned(),
        };
        self.0
            .keys()
            .chain(removed)
            .map(change)
            .filter(|change| change.old != change.new)
            .collect()
    }

    pub fn has(&self, change: &SettingChange) -> bool {
        self.0.get(&change.key) == change.new.as_ref()
    }
}

impl SettingChange {
    /// Names the setting and its new value. It stays the same when the table that they are in is renamed or moved.
    pub fn digest(&self) -> Digest {
        let value = self.new.as_ref().map(Value::to_string).unwrap_or_default();
        Digest::of([&self.key.table, &self.key.name, &value])
    }

    /// As the config writes it, such as `[[probe]]`.
    pub fn table(&self) -> String {
        let table = &self.key.table;
        if self.key.instance.is_some() {
            format!("[[{table}]]")
        } else {
            format!("[{table}]")
        }
    }
}

impl fmt::Display for SettingChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.table())?;
        if let Some(instance) = &self.key.instance {
            write!(f, " {instance}")?;
        }
        match &self.new {
            Some(new) => write!(f, ": {} = {new}", self.key.name)?,
            None => write!(f, ": {} is removed", self.key.name)?,
        }
        self.old
            .iter()
            .try_for_each(|old| write!(f, " (was {old})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(old: &str, new: &str) -> Vec<String> {
        let [old, new] = [old, new].map(|text| SensitiveSettings::of(Some(text)).unwrap());
        new.changes_since(&old)
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    #[test]
    fn only_what_is_run_and_where_data_goes_count() {
        let old = "[verify]\ncommand = ['make']\n[[node]]\nname = 'a'\ncommand = ['work']\n";
        assert_eq!(
            changes(
                old,
                &format!("# A remark\n{old}slots = 4\n[gate]\nsettle = '1s'\n")
            ),
            [""; 0]
        );
        assert_eq!(
            changes(old, "node = [{ name = 'a', command = ['other'] }]"),
            [
                r#"[[node]] "a": command = ["other"] (was ["work"])"#,
                r#"[verify]: command is removed (was ["make"])"#
            ]
        );
    }

    #[test]
    fn no_way_of_writing_a_table_hides_a_change() {
        let judge = |program: &str| format!("[[judge]]\nname = 'j'\ncommand = ['{program}']\n");
        assert!(!changes(&judge("good"), &(judge("bad") + &judge("good"))).is_empty());
        assert!(!changes("", "verify = [['bad']]").is_empty());
    }

    #[test]
    fn every_harmless_setting_exists() {
        for (table, name) in HARMLESS
            .iter()
            .flat_map(|(table, names)| names.iter().map(move |name| (table, name)))
        {
            let texts = [
                format!("[{table}]\n{name} = {{}}"),
                format!("[[{table}]]\n{name} = {{}}"),
            ];
            let errors = texts.map(|text| {
                toml::from_str::<super::super::Config>(&text)
                    .unwrap_err()
                    .to_string()
            });
            assert!(
                errors.iter().all(|error| !error.contains("unknown field")),
                "{table}.{name}: {errors:?}"
            );
        }
    }
}
