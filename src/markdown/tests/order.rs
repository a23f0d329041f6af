//! The order that a file gives its tasks, by numbers and in prose.

use super::*;

/// Says what each unfinished task follows, as in `b<a c<a,b`.
fn order(text: &str) -> String {
    let tasks = read(text).tasks;
    let describe = |task: &Arc<Task>| {
        let earlier: Vec<_> = task.follows.iter().map(|&at| &*tasks[at].title).collect();
        (!earlier.is_empty()).then(|| format!("{}<{}", task.title, earlier.join(",")))
    };
    tasks
        .iter()
        .filter_map(describe)
        .collect::<Vec<_>>()
        .join(" ")
}

fn under(first: &str, second: &str) -> String {
    order(&format!(
        "{first}\n- [ ] a\n- [ ] b\n\n{second}\n- [ ] c\n- [ ] d\n"
    ))
}

#[test]
fn numbered_sections_run_in_order_and_their_tasks_side_by_side() {
    for (first, second) in [
        ("## Phase 1: Base", "## Phase 2: API"),
        ("## 🚀 PHASE 0", "## 🚀 Phase 1"),
        ("## 1단계 기반", "## 2단계 API"),
        ("## 第1阶段", "## 第2阶段"),
        ("## 1. Base", "## 2. API"),
        ("## Stage A", "## Stage B"),
        ("## Phase IV", "## Phase V"),
        ("## Phase 2a", "## Phase 2b"),
        ("## Sprint 9", "## Sprint 10"),
        ("## Schritt 1: Basis", "## Schritt 2: API"),
        ("**Week 1**", "**Week 2**"),
    ] {
        assert_eq!(under(first, second), "c<a,b d<a,b", "{first}");
    }
    assert_eq!(under("## Phase 2", "## Phase 1"), "a<c,d b<c,d");
}

#[test]
fn other_numbers_give_no_order() {
    for (first, second) in [
        ("## P0: Now", "## P1: Soon"),
        ("## Priority 1: Now", "## Priority 2: Soon"),
        ("## Option 1: Fast", "## Option 2: Safe"),
        ("## Bug 12: Crash", "## Bug 45: Leak"),
        ("## Python 2 support", "## Python 3 support"),
        ("## 2026-05-12", "## 2026-05-13"),
        ("## 5월 12일", "## 5월 13일"),
        ("## Phase 2 (web)", "## Phase 2 (app)"),
    ] {
        assert_eq!(under(first, second), "", "{first}");
    }
}

#[test]
fn numbered_tasks_run_one_by_one_within_their_phase() {
    assert_eq!(order("1. [ ] a\n2. [x] b\n3. [ ] c\n- [ ] d\n"), "c<a");
    let text = "## 1. Base\n- [ ] 1.1 a\n- [ ] 1.2 b\n## 2. API\n- [ ] 2.1 c\n## Misc\n- [ ] d\n";
    assert_eq!(order(text), "b<a c<b");
    assert_eq!(order("## Base\n- [ ] 1.1 a\n## API\n- [ ] 2.1 b\n"), "b<a");
    assert_eq!(
        order("## Task 1\n- [ ] a\n## Task 2\n- [ ] b\n"),
        "Task 2<Task 1"
    );
}

#[test]
fn a_finished_or_exempt_phase_hands_on_what_it_waited_for() {
    let with = |task: &str| {
        order(&format!(
            "# Day 1\n- [ ] a\n# Day 2\n- {task}\n# Day 3\n- [ ] c\n"
        ))
    };
    assert_eq!(with("[x] b"), "c<a");
    assert_eq!(with("[ ] b after:none"), "c<a,b after:none");
}

#[test]
fn what_a_task_says_overrules_the_numbers() {
    assert_eq!(
        order("1. [ ] T-1 a after:T-2\n2. [ ] T-2 b\n3. [ ] T-3 c\n"),
        "c<a after:T-2,b"
    );
}

#[test]
fn every_task_of_a_long_phase_is_waited_for_through_short_lists() {
    let text = format!(
        "# Phase 1\n{}# Phase 2\n- [ ] last\n",
        "- [ ] a\n".repeat(500)
    );
    let tasks = read(&text).tasks;
    assert!(tasks.iter().all(|task| task.follows.len() <= 128));
    let mut awaited = std::collections::BTreeSet::from([500]);
    for index in (0..=500).rev() {
        if awaited.contains(&index) {
            awaited.extend(&tasks[index].follows);
        }
    }
    assert_eq!(awaited.len(), 501);
}

fn after(title: &str) -> Vec<Vec<String>> {
    let text = format!("- [ ] A-1 a\n- [ ] A-2 b\n- [ ] A-3 {title}\n");
    each(&text, |task| task.attributes.after.clone())
}

#[test]
fn a_task_waits_for_one_that_it_names_in_words_of_order() {
    for title in [
        "Ship once A-1 lands",
        "Ship (after the merge of `A-1`)",
        "When A-1 is in, ship",
        "Ship. Needs A-1.",
        "Ship, but do A-1 first",
        "Wait until A-1 is done",
        "Ship blocked-by:A-1",
        "Ship\n  Depends on: A-1",
        "Ship, but do not start before A-1 lands",
        "Ship; cannot start until a-1 is done",
        "A-1 전에는 하지 말 것",
        "배포 (선행: A-1)",
        "A-1 끝나고 배포",
        "A-1끝나면 배포",
        "A-1 머지 후 배포",
        "배포 (A-1이 머지되면)",
        "A-1 작업 완료된 뒤에 배포",
        "A-1 먼저 하고 배포",
    ] {
        assert_eq!(after(title)[2], ["A-1"], "{title}");
    }
    for title in ["after A-1 and A-2", "A-1와 A-2 끝나고", "A-1, A-2 다음에"] {
        assert_eq!(after(title)[2], ["A-1", "A-2"], "{title}");
    }
    assert_eq!(after("Ship after A-1~A-2")[2], ["A-2", "A-1"]);
}

#[test]
fn a_task_can_put_itself_first() {
    for title in [
        "Back up before A-1",
        "A-1 전에 백업",
        "A-1 끝나기 전에 백업",
        "A-1보다 먼저 백업",
        "Back up blocks:A-1",
    ] {
        assert_eq!(after(title), [vec!["A-3"], vec![], vec![]], "{title}");
    }
}

#[test]
fn a_bare_mention_or_a_number_gives_no_order() {
    for title in [
        "Like A-1",
        "A-1 참고해서 배포",
        "See A-1. After that, ship",
        "A-1 is the first of two",
    ] {
        assert_eq!(after(title).concat(), [""; 0], "{title}");
    }
    let text = "- [ ] 1. Retry after 2 seconds\n- [ ] 2. b\n";
    assert_eq!(task(&text[6..]).attributes.after, [""; 0]);
}

#[test]
fn ids_in_lower_case_and_assignees_are_read() {
    let task = task("t311.2 Restyle blocked-by:t101,t102 assignee:@pat");
    assert_eq!(task.id, "t311.2");
    assert_eq!(task.attributes.after, ["t101", "t102"]);
    assert_eq!(task.attributes.owner.as_deref(), Some("pat"));
}

#[test]
fn a_task_without_the_tag_is_left_alone_but_still_waited_for() {
    let syntax = Syntax {
        only_tag: Some("자동".into()),
        ..Syntax::default()
    };
    let text = "# Phase 1\n- [ ] a\n- [ ] b #자동차\n# Phase 2 #자동\n- [ ] c\n";
    let list = read_with(text, &syntax);
    assert_eq!(titles_of_work(&list), ["c"]);
    assert_eq!(list.tasks[2].follows, [0, 1]);
    let added = read_with("", &syntax).addition("", &syntax, "T-1 d");
    assert_eq!(added.unwrap(), "- [ ] T-1 d #자동\n");
}
