//! Compares two configs by the settings that say what is run, or where data goes.

use std::{collections::BTreeMap, fmt};

use toml::{Table, Value};

use crate::model::Digest;

/// The settings of each table that say only when, how often or how much. Every other setting counts
/// as sensitive, so that a new one is safe by default.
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
            "input_price",
            "cached_input_price",
            "output_price",
            "limit_patterns",
        ],
    ),
    ("notify", &["digest"]),
    ("probe", &["description", "timeout", "every"]),
    ("retry", &["attempts", "backoff", "max_backoff"]),
    ("subflow", &["timeout"]),
    ("verify", &["timeout"]),
];

/// A config's settings, without the harmless ones.
#[derive(Debug, Default)]
pub struct SensitiveSettings(BTreeMap<Key, Value>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    table: String,
    /// For a table that can be repeated, which one it is: its name, or else its number.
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
    /// Returns `None` if the text is not TOML. A missing config counts as one with no settings.
    pub fn of(text: Option<&str>) -> Option<Self> {
        let mut settings = Self::default();
        for (table, value) in text.unwrap_or_default().parse::<Table>().ok()? {
            let Value::Array(instances) = value else {
                settings.add(&table, None, value);
                continue;
            };
            for (index, instance) in instances.into_iter().enumerate() {
                let label = settings.label_for(&table, index, &instance);
                settings.add(&table, Some(label), instance);
            }
        }
        Some(settings)
    }

    /// What to call the `instance` at this index of a repeated table.
    fn label_for(&self, table: &str, index: usize, instance: &Value) -> String {
        let number = (index + 1).to_string();
        let name = instance.get("name").and_then(Value::as_str);
        let label = format!("{:?}", name.unwrap_or(&number));
        // Judges may share a name, and one must not hide another.
        let is_taken = self
            .0
            .keys()
            .any(|key| key.table == table && key.instance.as_ref() == Some(&label));
        if is_taken { number } else { label }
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
                .any(|(listed, names)| *listed == table && names.contains(&name.as_str()));
            if !is_harmless {
                let key = Key {
                    table: table.into(),
                    instance: instance.clone(),
                    name,
                };
                self.0.insert(key, value);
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

    /// Whether these settings have the value that the change sets.
    pub fn has(&self, change: &SettingChange) -> bool {
        self.0.get(&change.key) == change.new.as_ref()
    }
}

impl SettingChange {
    /// Identifies the setting and its new value. It stays the same when the table that holds them
    /// is renamed or moved.
    pub fn digest(&self) -> Digest {
        let value = self.new.as_ref().map(Value::to_string).unwrap_or_default();
        Digest::of([&self.key.table, &self.key.name, &value])
    }

    /// The table's header as the config writes it, such as `[[probe]]`.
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
        if let Some(old) = &self.old {
            write!(f, " (was {old})")?;
        }
        Ok(())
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
