//! Tests of which boxes are work and which are not.

use super::*;

#[test]
fn criteria_are_not_work_and_travel_with_their_task() {
    let forms = [
        "- [ ] Build\n  - Acceptance criteria:\n    - [ ] fast\n    - [x] small\n- [ ] Ship\n",
        "- [ ] Build\n  **완료 조건**\n  - [ ] fast\n  - [x] small\n- [ ] Ship\n",
        "- [ ] Build\n\n**Acceptance**\n- [ ] fast\n- [x] small\n\n- [ ] Ship\n",
        "- [ ] T-1 Build\n**Acceptance:**\nAll of these hold:\n- [ ] fast\n- [x] small\n\
        - [ ] T-2 Ship\n",
        "## One\n- [ ] Build\n### Definition of Done\n- [ ] fast\n- [x] small\n## Two\n\
        - [ ] Ship\n",
    ];
    for text in forms {
        let tasks = read(text).tasks;
        assert_eq!(work(text), ["Build", "Ship"], "{text}");
        assert!(tasks[0].notes.contains("- [ ] fast"), "{text}");
        assert!(
            tasks[1]
                .not_work
                .as_ref()
                .unwrap()
                .starts_with("an acceptance criterion of"),
            "{text}"
        );
        assert!(records_of(&tasks[2]).is_empty(), "{text}");
        assert_eq!(
            read(&text.replace("[ ] fast", "[x] fast")).tasks[0].revision,
            tasks[0].revision,
            "{text}"
        );
        assert_ne!(
            read(&text.replace("fast", "quick")).tasks[0].revision,
            tasks[0].revision,
            "{text}"
        );
    }
}

#[test]
fn a_label_without_boxes_does_not_swallow_the_next_task() {
    assert_eq!(
        work("- [ ] Build\n\n**Acceptance**\n- it is fast\n\n- [ ] Ship\n"),
        ["Build", "Ship"]
    );
}

#[test]
fn other_nested_boxes_are_subtasks_and_stay_out_of_the_notes() {
    let text = "1. [ ] Move\n  - note\n  - [ ] Pack\n\t- [ ] Buy boxes\n2. [ ] Rest\n";
    assert_eq!(
        each(text, |task| task.parent),
        [None, Some(0), Some(1), None]
    );
    assert_eq!(read(text).tasks[0].notes, "- note");
    assert_eq!(work(text).len(), 4);
}

#[test]
fn boxes_under_a_done_parent_are_not_work_but_those_under_a_cancelled_one_are_left_to_the_gate() {
    assert_eq!(
        work("- [x] a\n  - [ ] b\n    - [ ] c\n- [-] d\n  - [ ] e\n"),
        ["e"]
    );
}

#[test]
fn a_parent_that_only_names_a_group_is_not_work() {
    assert_eq!(
        work("- [ ] Templates for:\n  - [ ] mail\n## [ ] Phase\n- [ ] print\n"),
        ["mail", "print"]
    );
}

#[test]
fn some_sections_hold_no_work() {
    let headings = "Icebox|3. Out of Scope (v1)|Someday / Maybe|🧊 보류|Template|\
        Success Criteria|Phase 1 ✅ COMPLETE|~~Old plan~~|Open questions|\
        Pre-Deployment Checklist|사용자가 할 일|Human tasks|7단계 (향후 확장)";
    for heading in headings.split('|') {
        assert_eq!(
            work(&format!(
                "## {heading}\n- [ ] a\n### More\n- [ ] b\n## Next\n- [ ] c\n"
            )),
            ["c"],
            "{heading}"
        );
    }
    assert!(work("# Tasks: [FEATURE NAME]\n- [ ] a\n").is_empty());
}

#[test]
fn a_status_field_sets_its_section_or_file_aside() {
    assert_eq!(
        work("## A\n\n**Status:** Deferred to v2\n- [ ] a\n## B\nStatus: draft\n- [ ] b\n"),
        ["b"]
    );
    assert!(work("---\nstatus: archived\n---\n# Plan\n- [ ] a\n").is_empty());
}

#[test]
fn ticked_criteria_are_no_evidence_in_a_finished_section_either() {
    assert!(
        records_of(&read("## Done\n- [x] a\n  - Acceptance:\n    - [x] b\n").tasks[1]).is_empty()
    );
}

#[test]
fn headings_that_only_mention_such_words_hold_work() {
    let headings = "Phase 2: Email Templates|5. Verification|Backlog|Deferred loading|\
        Phase 1 (80% complete)|3. Update Archive Command|Launch checklist|[WIP] Search|\
        Tasks: Acceptance criteria editor|Search criteria";
    for heading in headings.split('|') {
        assert_eq!(work(&format!("# {heading}\n- [ ] a\n")), ["a"], "{heading}");
    }
}

#[test]
fn placeholders_and_deferred_tasks_are_not_work() {
    assert_eq!(
        work(
            "- [ ]\n- [ ] [Describe it]\n- [ ] _None yet_\n- [ ] (미정)\n- [ ] Sync (deferred)\n\
            - [ ] [Docs](a.md)\n"
        ),
        ["[Docs](a.md)"]
    );
}

#[test]
fn only_a_title_that_is_struck_out_whole_counts_as_struck_out() {
    let titles = [
        "~~Fax it~~",
        "~~T-1 Fax it~~ - no fax",
        "T-1 ~~Fax it~~",
        "~~Fax~~ Mail it",
        "Do ~~not~~",
    ];
    assert_eq!(
        titles.map(|title| task(title).struck_out),
        [true, true, true, false, false]
    );
}

#[test]
fn section_filters_choose_work_but_hide_no_evidence() {
    let text = "## This Sprint\n- [ ] a\n### Chores\n- [ ] b\n## Other\n- [ ] c\n- [x] d\n";
    let syntax = Syntax {
        sections: vec!["sprint".into()],
        skip_sections: vec!["Chores".into()],
        ..Syntax::default()
    };
    let list = read_with(text, &syntax);
    assert_eq!(titles_of_work(&list), ["a"]);
    assert_eq!(records_of(&list.tasks[3]).len(), 1);
}

#[test]
fn a_plain_bullet_serves_as_a_heading_for_its_tasks() {
    assert_eq!(
        *read("# App\n- Screens\n  - [ ] login\n").tasks[0].section,
        ["App", "Screens"]
    );
}

#[test]
fn a_title_that_only_states_a_condition_is_not_work() {
    let conditions = "All tests pass|**CI is green.**|No lint errors or warnings|\
        Test coverage >80%|Build time < 5 min|모든 테스트 통과|타입 에러 없음|커버리지 80% 이상|\
        응답 시간 200ms 이하";
    for title in conditions.split('|') {
        assert!(
            task(title).not_work.unwrap().starts_with("a condition"),
            "{title}"
        );
    }
    let requests = "Make the tests pass|Login tests pass|Lint pass|Lint errors|Unit tests|\
        Response time > 5s|Raise coverage above 80%|T001 All tests pass|\
        All tests pass\n  Three fail on macOS|테스트 통과시키기|빌드 오류|2026";
    for title in requests.split('|') {
        assert_eq!(task(title).not_work, None, "{title}");
    }
}

#[test]
fn a_condition_below_a_task_travels_with_it() {
    let text = "- [ ] Build\n  - [ ] Pack\n  - [ ] All tests pass\n";
    assert_eq!(work(text), ["Build", "Pack"]);
    assert_eq!(read(text).tasks[0].notes, "- [ ] All tests pass");
    assert_eq!(
        work("- [ ] All tests pass\n  - [ ] Mend the flaky one\n"),
        ["Mend the flaky one"]
    );
}

#[test]
fn a_box_that_sums_up_a_later_section_is_not_work() {
    let forms = [
        "- [ ] **Phase 1**: basics\n- [ ] Phase 2: more\n## Phase 1 — Set up\n- [ ] a\n",
        "# 계획\n- [ ] 1단계: 준비\n- [ ] Phase 2: more\n## 1단계 (5월)\n- [ ] a\n",
        "## Goals\n- [ ] Search\n- [ ] Phase 2: more\n## 🔍 Search\n### Index\n- [ ] a\n",
        "## 작업 개요\n- [ ] Faster lookups, in `search`\n- [ ] Phase 2: more\n## search\n\
        - [ ] a\n",
    ];
    for text in forms {
        assert_eq!(work(text), ["Phase 2: more", "a"], "{text}");
        assert!(
            read(text).tasks[0]
                .not_work
                .as_ref()
                .unwrap()
                .starts_with("a summary of"),
            "{text}"
        );
    }
    let counts = forms.map(|text| work(&text.replace("[ ] a", "[x] a")).len());
    assert_eq!(
        counts,
        [1, 1, 1, 2],
        "a finished section still has its summary, but a mention of it is new work"
    );
}

#[test]
fn a_box_that_only_shares_words_with_a_heading_is_work() {
    let forms = [
        "## Login\n- [ ] Tests\n## Search\n### Tests\n- [ ] a\n",
        "## Bugs\n- [ ] Crash in `search`\n## search\n- [ ] a\n",
        "- [ ] Phase 1 kickoff\n## Phase 1\n- [ ] a\n",
        "## Search\n- [ ] Search\n### More\n- [ ] a\n",
        "- [ ] a\n- [ ] Search\n## Search\n**Acceptance**\n- [ ] fast\n",
    ];
    for text in forms {
        assert_eq!(work(text).len(), 2, "{text}");
    }
}

#[test]
fn a_task_waits_for_the_unfinished_work_under_a_heading_that_it_names() {
    for (title, after) in [
        ("Badge _(blocked by 4.3)_", vec!["T-2"]),
        ("배지 (4.3 완료 후)", vec!["T-2"]),
        ("T-1, T-2에 의존", vec!["T-1", "T-2"]),
        ("It requires 4 servers, and depends on 5.1", vec![]),
    ] {
        let text = format!(
            "# 4. CI\n## 4.3 Coverage\n- [x] T-1 a\n- [ ] T-2 b\n# 5.1 Docs\n- [ ] {title}\n"
        );
        assert_eq!(read(&text).tasks[2].attributes.after, after, "{title}");
    }
}
