//! Checks that the daemon's caches, which it updates piece by piece, give what a new process reads.

use super::world::World;
use crate::{model::Snapshot, ops, session::Session};

impl World {
    pub fn check_the_views(&mut self, daemon: &mut Session) {
        let view = |session: &mut Session| {
            session
                .observe_and_write(|tx| Ok((facts(tx.snapshot()), ops::report(tx).tasks)))
                .unwrap()
        };
        let (kept_facts, kept_rows) = view(daemon);
        let (facts, rows) = view(&mut self.session());
        let difference = similar::TextDiff::from_lines(&kept_facts, &facts);
        assert!(
            kept_facts == facts,
            "the daemon's snapshot is out of date:\n{}",
            difference.unified_diff()
        );
        assert_eq!(serde_json::json!(kept_rows), serde_json::json!(rows));
        let snapshot = daemon.snapshot();
        for entry in snapshot.board.entries() {
            if snapshot.status(entry).is_closed() {
                continue;
            }
            let task = &entry.task;
            let reasons = rows.iter().filter(|row| !row.reason.is_empty());
            let reasons = reasons.filter(|row| (&row.file, row.line) == (&task.file, task.line));
            assert_eq!(reasons.count(), 1, "{} has no one reason", task.id);
        }
        self.counts.comparisons += 1;
    }
}

/// All that a snapshot holds, a line for each task and record. What it may keep of departed tasks
/// is left out.
fn facts(snapshot: &Snapshot) -> String {
    // Naming each field makes a new one an error here.
    let Snapshot {
        board,
        records: all_records,
        rule_notes,
        task_states: _,
        verdict_caches,
        jobs,
        edits,
        repositories,
        queues,
        main_tips,
        probe_answers,
        judge_backoffs,
        health,
        spent,
        set_back,
        paused,
        sync_state,
        untrusted,
        blockers,
        proposals,
    } = snapshot;
    let tasks = board.entries().iter().map(|entry| {
        let lookups = (
            board.index_of(entry.key),
            board.named(&entry.task.id).to_vec(),
        );
        format!(
            "{entry:?} {lookups:?} {:?} {:?}\n",
            snapshot.task_state(entry.key),
            verdict_caches.get(&entry.key)
        )
    });
    let mut unordered: Vec<_> = edits.iter().map(|edit| format!("{edit:?}\n")).collect();
    unordered.extend(
        board
            .finished_and_deleted
            .iter()
            .map(|id| format!("{id} is finished and deleted\n")),
    );
    unordered.extend(
        untrusted
            .changes
            .iter()
            .map(|change| format!("{change:?}\n")),
    );
    unordered.sort();
    let rest = (
        all_records.last_edited(),
        (jobs, repositories, queues, main_tips, proposals),
        probe_answers,
        judge_backoffs,
        health,
        spent,
        set_back,
        paused,
        sync_state,
        blockers,
    );
    let records = all_records
        .all()
        .iter()
        .map(|numbered| format!("{numbered:?} {:?}\n", rule_notes.get(&numbered.number)));
    tasks
        .chain(records)
        .chain(unordered)
        .chain([format!("{rest:?}\n")])
        .collect()
}
