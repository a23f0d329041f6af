//! Tests that the stages lose nothing of what the store can hold.

use std::collections::HashSet;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::TaskState;
use crate::model::{Branch, BranchCommit, Digest, Finding, Keep, WorkBranch};

const ENDINGS: [&str; 7] = [
    "done",
    "already_done",
    "premise_false",
    "needs_input",
    "failed",
    "cancelled",
    "withdrawn",
];

fn digest(rng: &mut Rng) -> Digest {
    Digest::of([rng.u64(..).to_string()])
}

fn time(rng: &mut Rng) -> String {
    format!("2026-03-04T12:{:02}:00Z", rng.u8(..60))
}

fn branch(rng: &mut Rng) -> WorkBranch {
    let commit = BranchCommit {
        id: "abc1234".into(),
        subject: "Do the work".into(),
        is_private: rng.bool(),
    };
    WorkBranch {
        branch: Branch {
            commits: vec![commit; rng.usize(..3)],
            files: rng.usize(..2),
            left_out: vec!["notes.txt".into(); rng.usize(..2)],
            is_uncommitted: rng.bool(),
            ..Branch::default()
        },
        merged: rng.bool(),
        removed: rng.bool(),
        objection: rng.choice([None, Some("Use the blue tin".into())]).unwrap(),
        is_undone: rng.bool(),
        awaits_tick: rng.bool(),
        is_note_outdated: rng.bool(),
        ..WorkBranch::default()
    }
}

/// Every stored field under its stored name, each with a random value.
fn fields(rng: &mut Rng) -> [(&'static str, Value); 8] {
    let closure = json!({
        "at": time(rng),
        "revision": digest(rng),
        "title": "Paint the hall",
        "finding": Finding::default(),
        "as_of": rng.u8(..),
    });
    let last_job = json!({
        "ending": {"kind": rng.choice(ENDINGS), "cause": "it said so"},
        "day": "2026-03-04",
        "began_with": digest(rng),
        "ended_with": digest(rng),
        "records_before": rng.u8(..),
    });
    let keep = Keep {
        revision: digest(rng),
        ..Keep::default()
    };
    let grant = json!({"subject": digest(rng), "given": time(rng), "until": time(rng)});
    [
        ("closure", closure),
        ("last_job", last_job),
        ("keep", json!(keep)),
        ("delivery", json!(branch(rng))),
        ("released", json!(time(rng))),
        ("approved", json!([grant])),
        ("requested", json!(digest(rng))),
        ("is_close_held", json!(true)),
    ]
}

#[test]
fn every_combination_of_stored_fields_opens_whole_and_is_written_back_as_it_was() {
    let mut stages_seen = HashSet::new();
    for seed in 0..16 {
        let mut rng = Rng::with_seed(seed);
        for combination in 0..=u8::MAX {
            let mut stored = Map::new();
            for (bit, (name, value)) in fields(&mut rng).into_iter().enumerate() {
                if combination & (1 << bit) != 0 {
                    stored.insert(name.into(), value);
                }
            }
            let stored = Value::Object(stored);
            let state: TaskState = serde_json::from_value(stored.clone()).unwrap();

            assert_eq!(json!(state), stored, "with the seed {seed}");
            assert_eq!(json!(state.close_info()), stored["closure"]);
            assert_eq!(json!(state.last_job()), stored["last_job"]);
            assert_eq!(json!(state.work_branch()), stored["delivery"]);
            stages_seen.insert(std::mem::discriminant(state.stage()));
        }
    }
    assert_eq!(stages_seen.len(), 5, "some stage was never tried");
}
