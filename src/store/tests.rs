//! Tests of what the database itself guarantees.

use chrono::TimeDelta;

use super::*;
use crate::model::{
    Entry, Event, EventKind, JobId, JobOutcome, JobOutcomeKind, RunId, RunKind, Time,
};

fn store() -> (tempfile::TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    (folder, store)
}

fn in_a_transaction(work: impl FnOnce(&Transaction)) {
    let (_folder, mut store) = store();
    let result: Result<()> = store.write(|tx| {
        work(tx);
        Ok(())
    });
    result.unwrap();
}

fn first_run(job: JobId) -> NewRun<'static> {
    NewRun {
        job,
        step: "work",
        kind: RunKind::Work,
        attempt: 1,
        node: "here",
        started: Time::default(),
        params: Default::default(),
    }
}

#[test]
fn a_database_from_a_newer_release_is_refused_untouched() {
    let (folder, store) = store();
    assert_eq!(store.format().unwrap(), MIGRATIONS.len());
    store.batch("PRAGMA user_version = 999").unwrap();
    drop(store);
    let before = std::fs::read(folder.path().join(FILE_NAME)).unwrap();
    assert!(matches!(
        Store::open(folder.path()),
        Err(Error::TooNew { found: 999, .. })
    ));
    assert_eq!(
        std::fs::read(folder.path().join(FILE_NAME)).unwrap(),
        before
    );
}

#[test]
fn a_task_cannot_have_two_live_jobs_nor_a_step_two_live_runs() {
    in_a_transaction(|store| {
        let job = store.insert_job(&Entry::default(), "work", 0).unwrap();
        assert!(store.insert_job(&Entry::default(), "work", 0).is_err());
        let run = first_run(job);
        store.insert_run(&run).unwrap();
        assert!(store.insert_run(&run).is_err());
        store
            .end_job(
                job,
                &JobOutcome::new(JobOutcomeKind::Done, ""),
                Time::default(),
            )
            .unwrap();
        assert!(store.insert_job(&Entry::default(), "work", 0).is_ok());
    });
}

#[test]
fn the_event_log_is_bounded_and_a_follower_keeps_its_place() {
    in_a_transaction(|store| {
        for number in 1..=52_000 {
            store
                .insert_event(&Event::new(
                    Time::default(),
                    EventKind::Gate,
                    number.to_string(),
                ))
                .unwrap();
        }
        assert_eq!(
            store
                .value::<u32>("SELECT count(*) FROM events", [])
                .unwrap(),
            50_000
        );
        let followed = store
            .events(EventFilter {
                after: 51_998,
                ..EventFilter::default()
            })
            .unwrap();
        assert_eq!(
            followed
                .iter()
                .map(|(_, event)| &event.message)
                .collect::<Vec<_>>(),
            ["51999", "52000"]
        );
    });
}

#[test]
fn pruning_spares_a_live_job_however_old() {
    in_a_transaction(|store| {
        let start = |key| {
            let job = store
                .insert_job(
                    &Entry {
                        key: crate::model::TaskKey(key),
                        ..Entry::default()
                    },
                    "work",
                    0,
                )
                .unwrap();
            let run = first_run(job);
            store.insert_run(&run).unwrap();
            job
        };
        store
            .end_job(
                start(1),
                &JobOutcome::new(JobOutcomeKind::Done, ""),
                Time::default(),
            )
            .unwrap();
        start(2);
        assert_eq!(
            store.prune(Time::default() + TimeDelta::days(400)).unwrap(),
            RunId(2)
        );
        assert_eq!(store.recent_runs(None, 10).unwrap().len(), 1);
    });
}

#[test]
fn a_transaction_that_fails_leaves_nothing_and_frees_the_lock() {
    let (_folder, mut store) = store();
    let failed = store.write(|tx| {
        tx.set(setting::GENERATION, &7)?;
        tx.batch("this is not SQL")
    });
    assert!(failed.is_err());
    assert_eq!(store.get(setting::GENERATION).unwrap(), 0);
    store.write(|tx| tx.set(setting::GENERATION, &8)).unwrap();
    assert_eq!(store.get(setting::GENERATION).unwrap(), 8);
}
