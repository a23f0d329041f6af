//! Reads each stored JSON value by its type and writes it again, which shows a renamed field that a
//! default would hide.

use autopilot::{
    model::*,
    store::{Choice, Store, setting},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::fixture::{database, texts};
use crate::support::Workspace;

/// Whether `new` has all that `old` has. It may have more fields.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old
            .iter()
            .all(|(key, old)| new.get(key).is_some_and(|new| keeps(new, old))),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps(new, old))
        }
        _ => new == old,
    }
}

/// Asserts that the value which was read has all that the stored JSON has.
fn assert_kept(stored: &str, read: &Value) {
    assert!(
        keeps(read, &serde_json::from_str(stored).unwrap()),
        "{stored}\nis read as\n{read}"
    );
}

fn assert_read_as<T: Serialize + DeserializeOwned>(stored: &str) {
    assert_kept(
        stored,
        &json!(
            serde_json::from_str::<T>(stored).unwrap_or_else(|error| panic!("{stored}: {error}"))
        ),
    );
}

type Reader = fn(&str);

const COLUMNS: &[(&str, &str, Reader)] = &[
    ("choices", "choice", assert_read_as::<Choice>),
    ("edits", "edit", assert_read_as::<Edit>),
    ("episodes", "telling", assert_read_as::<SentState>),
    ("events", "kind", assert_read_as::<EventKind>),
    ("jobs", "ending", assert_read_as::<JobOutcome>),
    ("jobs", "stop", assert_read_as::<JobOutcome>),
    ("memories", "value", assert_read_as::<VerdictCache>),
    ("outbox", "notice", assert_read_as::<Notice>),
    ("routes", "route", assert_read_as::<ChannelState>),
    ("runs", "kind", assert_read_as::<RunKind>),
    ("runs", "reply", assert_read_as::<UserReply>),
    ("runs", "run_end", assert_read_as::<RunEnd>),
    ("runs", "terms", assert_read_as::<RunParams>),
    ("standings", "value", assert_read_as::<TaskState>),
    ("status_changes", "status", assert_read_as::<Status>),
    ("tasks", "status", assert_read_as::<Status>),
    ("timeline", "chore", assert_read_as::<Activity>),
];

pub fn assert_all_are_read(workspace: &Workspace) {
    let store = Store::open(&workspace.state().unwrap()).unwrap();
    let database = database(workspace);
    for (table, column, read) in COLUMNS {
        let values = texts(
            &database,
            &format!("SELECT {column} FROM {table} WHERE {column} IS NOT NULL"),
        );
        assert!(!values.is_empty(), "{table} has no {column}");
        for value in &values {
            read(value);
        }
    }

    // A setting is stored under its constant's name in lower case, unless another name is given.
    macro_rules! settings {
        (@stored $name:ident) => { stringify!($name).to_lowercase() };
        (@stored $name:ident $stored:literal) => { $stored.to_owned() };
        ($($name:ident $(as $stored:literal)?),*) => {
            [$((settings!(@stored $name $($stored)?), json!(store.get(setting::$name).unwrap()))),*]
        };
    }
    let settings = settings!(
        CLOCK, CONSOLE, CONTACTS, DAEMON, DAEMON_CONFIG, DAEMON_PATH, DISPATCHER, EXAMS, GENERATION,
        JUDGE_BACKOFFS as "setbacks", LAST_ADDED, LAST_RECORD_NUMBER, LAST_REMOVAL, LAST_TASK_KEY,
        NODE_HEALTH as "health", NOTIFYING_SINCE, PAUSED, PROBE_ANSWERS as "readings", REPOSITORIES,
        SYNC_HISTORY as "exchanges", UNPUSHED, UNWRITABLE
    );
    let since_format_2 = settings!(
        COMMIT_FETCHES,
        DAEMON_VARIABLES,
        DOUBTS,
        FILES_CHECKPOINT,
        HAS_UNREAD_NOTES,
        MERGE_QUEUES,
        OBSTACLES,
        OLDER_COMMITS,
        PRIVATE_TASKS,
        PRIVATE_TITLES,
        PULL_REQUESTS,
        RESTRAINTS,
        SCRIPTS,
        SIDE_BRANCH,
        TRUSTED_CONFIGS,
        WAITING_EXPORTS
    );
    let names = texts(&database, "SELECT name FROM settings ORDER BY name");
    assert!(
        settings.iter().all(|(name, _)| names.contains(name)),
        "a setting is missing from {names:?}"
    );
    for (name, stored) in names
        .iter()
        .zip(texts(&database, "SELECT value FROM settings ORDER BY name"))
    {
        let read = settings
            .iter()
            .chain(&since_format_2)
            .find(|(known, _)| known == name);
        assert_kept(
            &stored,
            &read
                .unwrap_or_else(|| panic!("nothing reads the setting {name}"))
                .1,
        );
    }
}

#[test]
fn variants_that_the_fixture_lacks_keep_their_spelling_too() {
    let rare: &[(Reader, &str)] = &[
        (
            assert_read_as::<FailureCode>,
            r#""deadline_exceeded" "lost" "start_failed" "node_trouble""#,
        ),
        (
            assert_read_as::<FailureCode>,
            r#""measurement_failed" "stale_context" "missing_source""#,
        ),
        (assert_read_as::<NoteKind>, r#""needs_you" "claimed""#),
        (assert_read_as::<RunOutcome>, r#""never_started""#),
        (
            assert_read_as::<Reachability>,
            r#"{"unfit":""} {"unreachable":""}"#,
        ),
        (
            assert_read_as::<CooldownScope>,
            r#""everywhere" {"node":""} {"checkout":{"node":"","project":""}}"#,
        ),
        (assert_read_as::<DecidedBy>, r#""nothing" "keywords""#),
        (
            assert_read_as::<SentState>,
            r#"{"awaited":"2026-06-03T12:00:00Z"} {"over":"2026-06-03T12:00:00Z"}"#,
        ),
        (
            assert_read_as::<Topic>,
            r#""blocked" "node_lost" "starved" "question" "failed" "closed" "done" "digest""#,
        ),
        (
            assert_read_as::<NodeTroubleKind>,
            r#""logged_out" "refused" "outage" "unfit" "checkout" "unexplained""#,
        ),
        (
            assert_read_as::<Verdict>,
            r#""fresh" "duplicate" "unchecked""#,
        ),
        (
            assert_read_as::<Worker>,
            r#"{"fleet":"","id":"","slots":1,"tags":[]}"#,
        ),
    ];
    for (read, values) in rare {
        for value in values.split(' ') {
            read(value);
        }
    }
}
