//! Tests of which task is which after an edit to the list.

use foldhash::HashSet;
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

/// Tasks from lines such as `x|T1|Title`: a marker, an id if there is one, and a title.
fn tasks(lines: &[impl AsRef<str>]) -> Vec<Arc<Task>> {
    let task = |line: &str| {
        let [marker, id, title] = line.splitn(3, '|').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let status = match marker {
            "x" => Status::Done,
            "~" => Status::InProgress,
            _ => Status::Open,
        };
        let revision = Digest::of([id, title]);
        let id_is_written = !id.is_empty();
        Task {
            id: id.into(),
            id_is_written,
            title: title.into(),
            status,
            revision,
            ..Task::default()
        }
    };
    lines
        .iter()
        .map(|line| task(line.as_ref()).into())
        .collect()
}

/// For each task after an edit, which one it was before.
fn earlier_indexes(before: &[impl AsRef<str>], after: &[impl AsRef<str>]) -> Vec<Option<usize>> {
    let before = tasks(before);
    let after = tasks(after);
    let known: Vec<_> = CurrentTask::all(&before)
        .map(|seen| seen.first(TaskKey(0), 0, Time::default()))
        .collect();
    identify(&known, &CurrentTask::all(&after).collect::<Vec<_>>())
}

#[test]
fn an_edit_keeps_a_tasks_identity_and_other_words_do_not_take_it() {
    assert_eq!(
        earlier_indexes(&[" |T1|Old words"], &[" |T1|Wholly new"]),
        [Some(0)]
    );
    assert_eq!(
        earlier_indexes(
            &[" ||로그인 화면 오타 수정"],
            &[" ||Water the ferns", " ||로그인 화면 오타 전부 수정"]
        ),
        [None, Some(0)]
    );
    assert_eq!(
        earlier_indexes(&[" ||Fix the login page"], &[" |T1|Fix the login page"]),
        [Some(0)]
    );
    assert_eq!(
        earlier_indexes(&[" |T1|Fix the login page"], &[" |T2|Fix the login page"]),
        [None]
    );
}

#[test]
fn a_task_in_progress_is_known_even_when_rewritten_or_copied() {
    assert_eq!(
        earlier_indexes(&["~||Old words"], &["~||Wholly new"]),
        [Some(0)]
    );
    assert_eq!(
        earlier_indexes(&["~|T1|Old words"], &["~|T2|Old words"]),
        [Some(0)]
    );
    assert_eq!(
        earlier_indexes(&["~|T1|Old words"], &["~|T2|Wholly new"]),
        [None]
    );
    assert_eq!(
        earlier_indexes(&["x|T1|Done", "~||Old words"], &["x|T1|Done", "~|T1|Done"]),
        [Some(0), None]
    );
    assert_eq!(
        earlier_indexes(&["~||Write tests"], &[" ||Write tests", "~||Write tests"]),
        [None, Some(0)]
    );
}

#[test]
fn a_task_with_another_subject_is_not_an_edit_of_one_that_was_deleted() {
    assert_eq!(
        earlier_indexes(
            &["~||Add tests for the parser"],
            &[" ||Add tests for the billing page"]
        ),
        [None]
    );
    assert_eq!(
        earlier_indexes(&["~||로그인 버그 수정"], &[" ||결제 버그 수정"]),
        [None]
    );
}

#[test]
fn a_task_is_followed_by_its_title_when_the_list_is_renumbered() {
    let before = ["~|1.1|Send the newsletter", " |1.2|Pay the rent"];
    let inserted = [
        " |1.1|Add a login page",
        "~|1.2|Send the newsletter",
        " |1.3|Pay the rent",
    ];
    assert_eq!(
        earlier_indexes(&before, &inserted),
        [None, Some(0), Some(1)]
    );
    assert_eq!(earlier_indexes(&inserted, &before), [Some(1), Some(2)]);
    assert_eq!(
        earlier_indexes(
            &["x|T1|Send it"],
            &[" |T1|Add a login page", " |T2|Send it"]
        ),
        [None, Some(0)]
    );
}

#[test]
fn identical_tasks_keep_their_order_when_one_is_marked() {
    assert_eq!(
        earlier_indexes(
            &[" ||Update deps", " ||Update deps"],
            &["~||Update deps", " ||Update deps"]
        ),
        [Some(0), Some(1)]
    );
}

#[test]
fn a_finished_tasks_id_on_other_words_is_new_work() {
    assert_eq!(
        earlier_indexes(&["x|T001|Set up the database"], &[" |T001|Draw the logo"]),
        [None]
    );
    assert_eq!(
        earlier_indexes(
            &["x|T001|Draw the logo -- done 3/4"],
            &[" |T001|Draw the logo"]
        ),
        [Some(0)]
    );
}

#[test]
fn a_finished_task_that_comes_back_with_a_small_edit_is_the_same_task() {
    for (old, new) in [
        (
            "x|T1|Add the rows to the ledgr",
            " |T1|Add the rows to the ledger",
        ),
        (
            "x|T1|Add the rows to the ledger",
            " |T1|Add the new rows to the ledger today",
        ),
        (
            "x|T1|Add the missing rows to the ledger",
            " |T1|Add the missing lines to the ledger",
        ),
        ("x||Tidy the ledgre", " ||Tidy the ledger"),
        ("x||장부에 새 행 추거", " ||장부에 새 행 추가"),
    ] {
        assert_eq!(earlier_indexes(&[old], &[new]), [Some(0)], "{new}");
    }
    assert_eq!(
        earlier_indexes(
            &["x|T1|Add the 2026 rows to the ledger"],
            &[" |T1|Add the 2027 rows to the ledger"]
        ),
        [None]
    );
}

#[test]
fn a_task_with_no_id_that_only_resembles_a_finished_one_is_new() {
    for (old, new) in [
        ("로그인 만들기", "로그인 테스트 만들기"),
        (
            "Translate the guide into French",
            "Translate the guide into German",
        ),
        ("Log warnings", "Log warnings and errors"),
        ("Log warnings and errors", "Log warnings"),
        ("Wipe the disks of cluster A", "Wipe the disks of cluster B"),
        (
            "Publish the notes for release 17",
            "Publish the notes for release 18",
        ),
    ] {
        assert_eq!(
            earlier_indexes(&[format!("x||{old}")], &[format!(" ||{new}")]),
            [None],
            "{new}"
        );
    }
    assert_eq!(
        earlier_indexes(
            &["x||Send teh yearly report"],
            &[" ||Send the yearly report"]
        ),
        [Some(0)]
    );
    assert_eq!(
        earlier_indexes(&[" ||Log warnings"], &[" ||Log warnings and errors"]),
        [Some(0)]
    );
}

#[test]
fn a_title_names_the_same_work_until_a_word_is_replaced() {
    let title = "Upgrade Postgres on the staging cluster to version 17 node:mini and turn on the \
        migrations";
    for (old, new, is_same) in [
        ("Upgrade", "Upgarde", true),
        ("the staging", "our big staging", true),
        (" and turn on the migrations", " p1", true),
        ("staging", "production", false),
        ("17", "18", false),
        ("turn on", "turn off", false),
        ("node:mini", "node:prod", false),
        (
            "Postgres on the staging cluster",
            "staging on the Postgres cluster",
            false,
        ),
    ] {
        assert_eq!(
            is_same_work(title, &title.replace(old, new)),
            is_same,
            "{new}"
        );
    }
    assert!(is_same_work("상단 배너를 바꾸기", "상단배너를 바꾸기"));
    assert!(is_same_work("상단 배너 교체", "상단 배너를 교체"));
    assert!(!is_same_work(
        "Wipe the disks of cluster A",
        "Wipe the disks of cluster B"
    ));
    assert!(!is_same_work(
        "메인 화면 상단 배너 교체",
        "메인 화면 하단 배너 교체"
    ));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn reordering_loses_no_task_and_confuses_none(
        (before, after) in prop::collection::vec("[ x~]\\|(T[1-3])?\\|[ab가]{1,3}", 0..12)
            .prop_flat_map(|lines| (Just(lines.clone()), Just(lines).prop_shuffle()))
    ) {
        let earlier_indexes = earlier_indexes(&before, &after);
        prop_assert_eq!(earlier_indexes.iter().flatten().collect::<HashSet<_>>().len(), before.len());
        for (line, old) in after.iter().zip(earlier_indexes.into_iter().flatten()) {
            // Lines with the same words are told apart by order, not by marker.
            prop_assert_eq!(&line[1..], &before[old][1..]);
        }
    }
}
