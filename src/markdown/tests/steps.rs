//! A heading such as "Task 3" is one job, and the boxes under it are its steps.

use super::*;

const PLAN: &str = "### Task 1: Form\n- [x] a\n- [ ] b\n  - [ ] c\n\n### Task 2: Mail\n- [ ] d\n";

#[test]
fn the_heading_is_the_job_and_has_its_steps_in_its_notes() {
    assert_eq!(work(PLAN), ["Task 1: Form", "Task 2: Mail"]);
    assert_eq!(read(PLAN).tasks[0].notes, "- [x] a\n- [ ] b\n  - [ ] c");
    for heading in [
        "## 작업 3. 폼",
        "## [ ] Step 2: Form",
        "#### GS-7 Form",
        "## #12 Form",
        "# Story 1.2 Form",
    ] {
        assert_eq!(
            work(&format!("{heading}\n- [ ] a\n- [ ] b\n")).len(),
            1,
            "{heading}"
        );
    }
}

#[test]
fn a_heading_over_tasks_with_ids_or_over_phases_stays_a_section() {
    assert_eq!(work("## Task 1\n- [ ] T001 a\n- [ ] T002 b\n"), ["a", "b"]);
    assert_eq!(
        work("# GS-7 Plan\n## Phase 1\n- [ ] a\n- [ ] b\n"),
        ["a", "b"]
    );
    assert_eq!(work("## Task force\n- [ ] a\n- [ ] b\n"), ["a", "b"]);
}

#[test]
fn the_steps_are_marked_together() {
    let first_task =
        |status| marked(PLAN, 0, status).replace("\n\n### Task 2: Mail\n- [ ] d\n", "");
    assert_eq!(
        first_task(Status::Done),
        "### Task 1: Form\n- [x] a\n- [x] b\n  - [x] c"
    );
    assert_eq!(
        first_task(Status::InProgress),
        "### Task 1: Form\n- [x] a\n- [~] b\n  - [~] c"
    );
    assert_eq!(
        first_task(Status::Cancelled),
        "### Task 1: Form\n- [x] a\n- [-] b\n  - [-] c"
    );
}

#[test]
fn a_step_that_a_person_dropped_does_not_cancel_the_task() {
    assert_eq!(
        read("## Task 1\n- [x] a\n- [-] b\n").tasks[0].status,
        Status::Done
    );
    assert_eq!(
        read("## Task 1\n- [-] a\n- [-] b\n").tasks[0].status,
        Status::Cancelled
    );
}

#[test]
fn a_step_for_a_person_and_the_criteria_are_not_ticked_with_the_job() {
    let text = "## Task 1\n- [ ] a\n- [ ] Manually test it\n\n**Acceptance**\n- [ ] fast\n";
    let ticked = marked(text, 0, Status::Done);
    assert_eq!(ticked, text.replacen("[ ]", "[x]", 1));
    assert_eq!(read(&ticked).tasks[0].status, Status::Done);
}

#[test]
fn a_story_with_only_criteria_is_finished_by_them() {
    let text = "## US-001: Login\n**Acceptance Criteria:**\n- [ ] fast\n- [ ] safe\n";
    assert_eq!(work(text), ["Login"]);
    assert_eq!(marked(text, 0, Status::Done), text.replace("[ ]", "[x]"));
}

#[test]
fn what_restrains_a_step_restrains_the_job() {
    let attributes = |step: &str| {
        read(&format!("## Task 1\n- [ ] a\n- [ ] {step}\n")).tasks[0]
            .attributes
            .clone()
    };
    assert!(attributes("b #private").private);
    assert_eq!(attributes("b (blocked)").hold.as_deref(), Some("blocked"));
    assert_eq!(attributes("b after:T-1").after, ["T-1"]);
    assert!(
        read("## Task 1\n#private\n- [ ] a\n")
            .tasks
            .iter()
            .all(|it| it.attributes.private)
    );
}

#[test]
fn summaries_and_remarks_around_a_plan_are_not_work() {
    let text = "## Overview\n- [ ] Asked for twice\n## Phases\n- [ ] **Phase 1: Store** - on disk\n\
        ## Details\n### Phase 1: Store\n- [ ] a\n## Progress\n- [ ] Phase 1\n";
    assert_eq!(work(text), ["a"]);
    assert_eq!(work("## Overview\n- [ ] a\n## Bugs\n- [ ] b\n"), ["a", "b"]);
}

#[test]
fn a_role_ends_at_a_rule_or_at_a_heading_that_says_otherwise() {
    assert_eq!(
        work("## Definition of done\n- [ ] fast\n\n---\n\n- [ ] a\n"),
        ["a"]
    );
    assert_eq!(
        work("## Definition of done\n\n---\n\n- [ ] fast\n"),
        [""; 0]
    );
    assert_eq!(
        work("## Completed\n- [ ] old\n### Remaining\n- [ ] a\n"),
        ["a"]
    );
}

#[test]
fn a_task_that_is_added_becomes_no_step_and_follows_no_phase() {
    for text in [PLAN, "## Phase 1\n- [ ] a\n## Phase 2\n- [ ] b\n"] {
        let added = read(text)
            .addition(text, &Syntax::default(), "T-9 new")
            .unwrap();
        assert_eq!(added, "\n## Inbox\n\n- [ ] T-9 new\n");
    }
}
