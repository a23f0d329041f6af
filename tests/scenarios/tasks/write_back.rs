//! Our edits to the user's file, among other people's.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::{
    dispatch::running::unjudged,
    support::{UNTIL_RELEASED, assert_has, wait_until},
};

#[test]
fn every_other_byte_is_kept_and_boxes_in_code_are_not_tasks() {
    let before = "\u{feff}* [ ] 첫 번째\t\r\n\r\n```\r\n- [ ] in a fence\r\n```\r\n<!--\r\n\
                  - [ ] in a comment\r\n-->\r\n\r\n1. [ ] last";
    let workspace = unjudged("", 1, "", "");
    workspace.write("vault/list.md", before);
    fs::set_permissions(
        workspace.path("vault/list.md"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    fs::remove_file(workspace.path("tasks.md")).unwrap();
    std::os::unix::fs::symlink("vault/list.md", workspace.path("tasks.md")).unwrap();
    workspace.once();
    assert_eq!(
        workspace.read("vault/list.md"),
        before
            .replace("[ ] 첫", "[x] 첫")
            .replace("[ ] last", "[x] last")
    );
    assert_eq!(
        fs::metadata(workspace.path("vault/list.md"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
    assert_eq!(workspace.started().len(), 2);
}

#[test]
fn an_older_buffer_saved_over_our_tick_causes_no_second_run() {
    let tasks = "- [ ] T001 With an id\n- [ ] Without one\n";
    let workspace = unjudged(tasks, 1, "", "");
    workspace.once();
    workspace.write("tasks.md", tasks);
    assert_eq!(workspace.once().matches("a job finished it on").count(), 2);
    assert_eq!(workspace.started().len(), 2);

    workspace.replace("With an id", "With an id. p1\n  and a note");
    workspace.once();
    assert_eq!(workspace.started().len(), 2);

    workspace.run(&["keep", "T001"]);
    workspace.once();
    workspace.replace("[x] T001 With an id", "[ ] T001 Now also for tablets");
    workspace.once();
    assert_eq!(workspace.started().len(), 4);
}

#[test]
fn a_task_ticked_by_hand_that_comes_back_unticked_is_held() {
    let workspace = unjudged("- [x] T001 Rotate the keys -- done 2026-03-04\n", 1, "", "");
    workspace.once();
    workspace.write("tasks.md", "- [ ] T001 Rotate the keys\n");
    assert_has(workspace.once(), "it is open again");
    workspace.run(&["keep", "T001"]);
    workspace.once();
    assert_eq!(workspace.started(), ["T001"]);
}

#[test]
fn moving_or_rewording_a_running_task_or_losing_the_file_for_a_moment_changes_nothing() {
    let workspace = unjudged(
        "# A\n\n- [ ] Write the import guide\n",
        2,
        UNTIL_RELEASED,
        "",
    );
    let _daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    for text in [
        "",
        "# B\n\n- [~] Write the import guide\n",
        "# B\n\n- [ ] Write the CSV import guide, briefly\n",
    ] {
        workspace.write("tasks.md", text);
        assert_eq!(
            workspace.json(&["status"])["running"]
                .as_array()
                .unwrap()
                .len(),
            1
        );
    }
    fs::rename(workspace.path("tasks.md"), workspace.path("away.md")).unwrap();
    workspace.release();
    wait_until("the run has ended", || {
        workspace.runs()[0].ends_with("completed")
    });
    fs::rename(workspace.path("away.md"), workspace.path("tasks.md")).unwrap();
    workspace.wait_for_line("[x] Write the CSV import guide, briefly");
    assert_eq!(workspace.started().len(), 1);
}

#[test]
fn two_tasks_with_one_id_are_both_held_and_the_rest_go_on() {
    let workspace = unjudged(
        "- [ ] T001 One\n- [ ] T001 Other\n- [ ] T002 Fine\n",
        1,
        "",
        "",
    );
    assert_eq!(
        workspace
            .once()
            .matches("two tasks have the id T001")
            .count(),
        2
    );
    assert_has(
        workspace.reason("tasks.md:1"),
        "at tasks.md:1 and tasks.md:2",
    );
    assert_eq!(workspace.started(), ["T002"]);
}

#[test]
fn ids_may_restart_in_each_of_several_files() {
    let workspace = unjudged("", 1, "", "[files]\ntasks = 'specs/*/tasks.md'\n");
    workspace.write(
        "specs/a/tasks.md",
        "- [ ] T001 A one\n- [ ] T002 A two after:T001\n",
    );
    workspace.write(
        "specs/b/TASKS.md",
        "- [ ] T001 B one HOLD\n- [ ] T002 B two after:T001\n",
    );
    workspace.once();
    assert_eq!(workspace.read("specs/a/tasks.md").matches("[x]").count(), 2);
    assert_eq!(
        workspace.scan(),
        ["T001 unchecked hold", "T002 unchecked wait"]
    );
}

#[test]
fn adds_made_at_once_get_distinct_ids() {
    let workspace = unjudged("# Tasks", 1, "", "");
    let adders: Vec<_> = (0..12)
        .map(|number| {
            workspace.spawn(
                "add.log",
                workspace.command(&["add", &format!("Task {number}")]),
            )
        })
        .collect();
    assert!(adders.into_iter().all(|adder| adder.finish()));
    let ids: std::collections::BTreeSet<_> = workspace.scan().into_iter().collect();
    assert_eq!(ids.len(), 12);
}

#[test]
fn nothing_starts_or_is_written_while_the_file_has_conflict_markers_and_the_user_is_told_once() {
    let conflicted = "- [ ] T001 ~~Old~~\n- [ ] T002 Fine\n<<<<<<< HEAD\n- [ ] T003 Mine\n=======\n\
                      - [ ] T004 Theirs\n>>>>>>> other\n";
    let workspace = unjudged(conflicted, 1, "", "");
    let daemon = workspace.daemon();
    daemon.wait_for("tasks.md:3");
    workspace.run(&["resume"]);
    assert_has(workspace.reason("T002"), "conflict");
    assert_eq!(
        (
            workspace.read("tasks.md").as_str(),
            workspace.started().len()
        ),
        (conflicted, 0)
    );
    workspace.write("tasks.md", "- [ ] T002 Fine\n");
    workspace.wait_for_line("[x] T002");
    assert_eq!(daemon.printed().matches("conflict markers").count(), 1);
}

#[test]
fn our_note_stays_short_after_a_hundred_runs() {
    let workspace = unjudged(
        "- [ ] T001 Flaky\n",
        1,
        "printf '%0500d' 7; exit 1",
        "[retry]\nattempts = 25\nbackoff = '0s'\n",
    );
    for _ in 0..4 {
        workspace.output(&["retry", "T001"]);
    }
    assert_eq!(workspace.started().len(), 100);
    assert!(
        workspace.read("tasks.md").chars().count() < 250,
        "{}",
        workspace.read("tasks.md")
    );
}

#[test]
fn no_line_of_a_busy_appender_is_lost_while_tasks_are_ticked_and_closed() {
    let appenders = [
        "printf 'line %s\\n' $n >>tasks.md",
        "printf 'line %s\\n' $n >&3",
    ];
    for append in appenders {
        let task = |number: usize| {
            if number.is_multiple_of(4) {
                format!("- [ ] T{number:03} ~~Job~~\n")
            } else {
                format!("- [ ] T{number:03} Job\n")
            }
        };
        let workspace = unjudged(
            &format!("{}\n## Log\n\n", (1..=200).map(task).collect::<String>()),
            4,
            "",
            "",
        );
        let script = format!(
            "exec 3>>tasks.md; n=0; until [ -e released ] || [ $n = 5000 ]; do n=$((n+1)); \
             {append}; [ $((n % 20)) = 0 ] && sleep 0.02; done; echo $n"
        );
        let mut command = std::process::Command::new("sh");
        command
            .args(["-c", &script])
            .current_dir(workspace.path(""));
        let appender = workspace.spawn("appender.log", command);
        workspace.once();
        workspace.release();
        assert!(appender.finish());

        let tasks = workspace.read("tasks.md");
        let count = fs::read_to_string(workspace.home().join("appender.log")).unwrap();
        let expected: String = (1..=count.trim().parse().unwrap())
            .map(|number: u32| format!("line {number}\n"))
            .collect();
        assert!(
            tasks.split_once("## Log\n\n").unwrap().1 == expected,
            "the appended lines have changed"
        );
        assert_eq!(
            [
                tasks.matches("[x]").count(),
                tasks.matches("closed: its text").count(),
                workspace.started().len()
            ],
            [150, 50, 150]
        );
    }
}

#[test]
fn of_two_identical_lines_only_the_one_that_ran_is_ticked() {
    let workspace = unjudged(
        "**쇼핑몰**\n- [ ] 테스트 추가\n- [ ] 테스트 추가\n\n**가계부**\n- [ ] 테스트 추가\n",
        2,
        UNTIL_RELEASED,
        "",
    );
    let _daemon = workspace.daemon();
    workspace.wait_for_starts(2);
    assert_eq!(
        workspace.read("tasks.md"),
        "**쇼핑몰**\n- [~] 테스트 추가\n- [ ] 테스트 추가\n\n**가계부**\n- [~] 테스트 추가\n"
    );
    assert_ne!(workspace.started()[0], workspace.started()[1]);
}

#[test]
fn words_that_only_look_like_ids_or_links_are_plain_text() {
    let tasks = "- [ ] Q3 report\n- [ ] Q3 budget\n- [ ] Q4 plan\n- [ ] 2.0 release notes\n\
                 - [ ] 2.0 upgrade guide\n- [ ] 3.5 inch layout\n\
                 - [ ] Manually entered dates fail\n- [ ] T001 Build\n\
                 - [x] T002 Other <!-- closes:T001 -->\n- [ ] 사이트맵 자율-dispatch-제외임\n";
    let workspace = unjudged(tasks, 1, "", "");
    workspace.write(
        "decision-log/a.md",
        "# A\n\n<!--\nwrite supersedes:T001 here\n-->\n",
    );
    let actions = crate::support::column(&workspace.json(&["scan"])["tasks"], &["action"]);
    assert_eq!(actions, [&["dispatch"; 7][..], &["hold"; 2]].concat());
}
