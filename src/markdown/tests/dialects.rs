//! Tests of the ids, markers and ordering of each tool's task files.

use super::*;
use Status::{Cancelled, Done, InProgress, Moved, Observing, Open, Unclear, Waiting};

fn statuses(text: &str) -> Vec<Status> {
    each(text, |task| task.status)
}

#[test]
fn a_personal_queue_has_dated_ids_badges_and_its_own_markers() {
    let text = "- [?] 🍎 T-260603-30 배포 승인\n- [o] T-260718-006 지표 관찰 until:7/25\n\
        - [-] T-260719-01 접음\n";
    let tasks = read(text).tasks;
    assert_eq!(statuses(text), [Waiting, Observing, Cancelled]);
    assert_eq!(
        (&*tasks[0].id, tasks[0].opened),
        ("T-260603-30", day("2026-06-03"))
    );
    assert_eq!(tasks[0].attributes.badge.as_deref(), Some("🍎"));
    assert_eq!(tasks[1].attributes.until, day("2026-07-25"));
}

#[test]
fn ids_are_found_in_any_wrapping_and_other_codes_are_left_alone() {
    for text in [
        "GS-142 fix it",
        "**GS-142**: fix it",
        "[GS-142] fix it",
        "`GS-142` — fix it",
        "**GS-142:** fix it",
    ] {
        assert_eq!(task(text).text(), "GS-142 fix it", "{text}");
    }
    assert_eq!(
        task("**[긴급]** GS-142 fix it").text(),
        "GS-142 **[긴급]** fix it"
    );
    assert_eq!(task("**M8 — Ship.** now").text(), "M8 **Ship.** now");
    for text in [
        "S3 bucket cleanup",
        "UTF-8 support",
        "2.3.0 제출",
        "5 verbs",
        "P1 fix",
        "T-1의 후속",
        "2026-05-12 call",
    ] {
        assert!(!task(text).id_is_written, "{text}");
    }
    assert_eq!(
        each("- [ ] A1 first\n- [ ] A2 second\n", |task| task.id.clone()),
        ["A1", "A2"]
    );
    assert_eq!(
        each("- [ ] 1. a\n- [ ] 2. b\n# More\n- [ ] 1. c\n", |task| task
            .id_is_written),
        [false; 3]
    );
}

#[test]
fn a_derived_id_depends_on_the_title_alone() {
    assert_eq!(
        task("water the plants").id,
        task("water the plants\n  twice").id
    );
    assert_ne!(task("water the plants").id, task("water the lawn").id);
}

#[test]
fn in_spec_kit_order_is_dependency_and_p_means_parallel() {
    let text = "## Phase 1\n- [X] T001 a\n- [ ] T002 b\n- [ ] T003 [P] c\n\
        - [ ] T004 [P] [US1] d\n## Phase 2\n- [ ] T005 [P] e (depends on T002, T099)\n## Notes\n\
        - [P] tasks = different files\n";
    assert_eq!(
        each(text, |task| task.follows.clone()),
        [vec![], vec![], vec![1], vec![1], vec![2, 3]]
    );
    assert_eq!(each(text, |task| task.attributes.priority), [None; 5]);
    assert_eq!(read(text).tasks[4].attributes.after, ["T002"]);
    assert!(
        read("- [ ] T001 a\n- [ ] T002 b\n").tasks[1]
            .follows
            .is_empty()
    );
}

#[test]
fn in_kiro_a_dash_is_in_progress_and_numbers_nest() {
    let text = "- [ ] 1. Models\n- [-] 1.1 User\n  - _Requirements: 1.2_\n- [ ]* 1.2 Tests\n\
        - [ ] 2. Wire up\n";
    assert_eq!(statuses(text), [Open, InProgress, Open, Open]);
    assert_eq!(
        each(text, |task| task.parent),
        [None, Some(0), Some(0), None]
    );
    assert_eq!(work(text), ["User", "Wire up"]);
    assert!(read(text).tasks[1].attributes.after.is_empty());
    assert!(marked(text, 3, Cancelled).ends_with("- [x] 2. Wire up\n"));
    assert!(marked(text, 3, InProgress).ends_with("- [-] 2. Wire up\n"));
}

#[test]
fn a_kiro_plan_runs_in_order_across_its_groups() {
    let text = "- [ ] 1. Models\n- [ ] 1.1 User\n  - _Requirements: 1.2_\n- [ ] 1.2 Order\n\
        - [ ] 2. Views\n- [ ] 2.1 List\n- [ ] 3. Wire up\n";
    assert_eq!(
        each(text, |task| task.follows.first().copied()),
        [None, None, Some(1), None, Some(2), Some(4)]
    );
}

#[test]
fn a_dash_that_cannot_be_told_is_no_evidence_and_a_diagnostic_names_the_setting() {
    for text in [
        "- [-] 1.1 Parse\n- [ ] 1.2 Print\n",
        "- [-] Parse\n- [ ] Print\n- [-] Lex (in progress)\n",
    ] {
        let list = read(text);
        assert_eq!(list.tasks[0].status, Unclear);
        assert!(records_of(&list.tasks[0]).is_empty());
        assert!(list.diagnostics[0].message.contains("`markers`"));
        assert!(marked(text, 1, Cancelled).contains("\n- [x] "));
    }
    assert_eq!(
        statuses("- [-] 1.1 Parse — dropped\n- [-] 1.2 ~~Print~~\n"),
        [Cancelled; 2]
    );
}

#[test]
fn a_conductor_plan_runs_in_order_with_subtasks_as_steps() {
    let text = "## Phase 1\n- [ ] Task: Parse\n    - [ ] Write tests\n\
        - [ ] Task: Conductor - User Manual Verification 'Phase 1'\n- [ ] Task: Print\n";
    assert_eq!(work(text), ["Task: Parse", "Task: Print"]);
    assert_eq!(read(text).tasks[0].notes, "- [ ] Write tests");
    assert_eq!(read(text).tasks[3].follows, [0]);
}

#[test]
fn the_tasks_md_format_gives_ids_priorities_owners_and_blockers() {
    let text = "## P0\n\
        - [ ] Fix login (@ana)\n  - **ID**: login\n  - **Blocked by**: `keys`, db-move\n  - [ ] test\n";
    let task = &read(text).tasks[0];
    assert_eq!(
        (
            &*task.id,
            task.attributes.priority,
            task.attributes.owner.as_deref()
        ),
        ("login", Some(0), Some("ana"))
    );
    assert_eq!(task.attributes.after, ["keys", "db-move"]);
    assert!(task.attributes.missing_dependency_is_done);
    assert_eq!(work(text).len(), 1);
}

#[test]
fn obsidian_fields_are_read_in_callouts_too() {
    let text = "> [!todo]\n\
        > - [/] Draft 🆔 ab12 ⛔ c3,d4 ⏫ ➕ 2026-05-01 🛫 2026-06-01 📅 2026-07-01\n\
        > - [>] Later\n> - [x] Plan 📅 2026-04-01 ✅ 2026-04-09\n";
    let tasks = read(text).tasks;
    assert_eq!(statuses(text), [InProgress, Moved, Done]);
    assert_eq!(
        (&*tasks[0].id, tasks[0].opened, tasks[2].closed),
        ("ab12", day("2026-05-01"), day("2026-04-09"))
    );
    assert_eq!(
        (tasks[0].attributes.priority, tasks[0].attributes.not_before),
        (Some(1), day("2026-06-01"))
    );
    assert_eq!(tasks[0].attributes.after, ["c3", "d4"]);
}

#[test]
fn a_step_of_a_plan_takes_the_text_below_it_and_waits_for_the_step_above() {
    let text = "## Login\n- [ ] **Step 1: Test**\n\nExpected:\n```\n\tFAIL\n```\n\n\
        - [ ] **Step 2: Commit**\n";
    let tasks = read(text).tasks;
    assert_eq!(tasks[0].notes, "Expected:\n```\n\tFAIL\n```");
    assert_eq!((&tasks[1].follows, &tasks[1].not_work), (&vec![0], &None));
}

#[test]
fn a_legend_in_any_form_defines_the_markers() {
    let legends = [
        "`[ ]` todo, `[-]` in progress, `[x]` done",
        "todo: [ ], doing: [-], done: [x]",
        "| `[-]` | In progress |",
        "<!-- [-] = 진행 중 -->",
        "Legend:\n- [ ] Todo\n- [-] In progress (@who)\n- [x] Done",
        "[ ] open / [-] started / [x] done",
    ];
    for legend in legends {
        assert_eq!(
            work(&format!("{legend}\n\n- [-] Paint\n")),
            ["Paint"],
            "{legend}"
        );
    }
}

#[test]
fn the_settings_overrule_a_legend() {
    let syntax = Syntax {
        markers: [('-', Cancelled), ('W', Waiting)].into(),
        ..Syntax::default()
    };
    let list = read_with("`[-]` in progress\n\n- [-] Paint\n- [W] Dry\n", &syntax);
    assert_eq!(
        [list.tasks[0].status, list.tasks[1].status],
        [Cancelled, Waiting]
    );
}

#[test]
fn the_heading_may_be_the_status() {
    let text =
        "## To do\n- [ ] a\n## In progress\n- [ ] b\n## Blocked\n- [ ] c\n## Done\n- [ ] d\n";
    assert_eq!(statuses(text), [Open, InProgress, Open, Open]);
    assert_eq!(
        read(text).tasks[2].attributes.hold.as_deref(),
        Some("Blocked")
    );
    assert_eq!(work(text), ["a", "b", "c"]);
    assert_eq!(statuses("# 할 일\n## 진행중\n- [ ] a\n## 완료\n"), [Open]);
}
