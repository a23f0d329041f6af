//! Tasks that are not boxes: table rows, headings with a status, and files with front matter.

use super::*;

const TABLE: &str = "| ID | 작업명 | 상태 | 선행 | 담당 |\n|---|---|---|---|---|\n\
    | A-1 | 가 | 시작 전 | - | |\n| A-2 | 나 \\| 다 | **끝** (5월) | | |\n| A-3 | 라 | | A-1 | 민 |\n";
const BACKLOG: &str = "---\nid: task-7\ntitle: >-\n  Add a\n  sitemap\nstatus: To Do\nassignee: []\n\
    created_date: '2026-05-12 10:00'\nupdated_date: '2026-05-13'\nlabels: [seo]\ndependencies:\n  - task-5\n\
    ---\n\n## Acceptance Criteria\n- [ ] #1 Each page once\n";

#[test]
fn a_row_has_its_id_status_and_fields() {
    let tasks = read(TABLE).tasks;
    let read: Vec<_> = tasks
        .iter()
        .map(|it| (&*it.id, &*it.title, it.status))
        .collect();
    let expected = [
        ("A-1", "가", Status::Open),
        ("A-2", "나 \\| 다", Status::Done),
        ("A-3", "라", Status::Open),
    ];
    assert_eq!(read, expected);
    assert_eq!(tasks[2].attributes.after, ["A-1"]);
    assert_eq!(tasks[2].attributes.owner.as_deref(), Some("민"));
}

#[test]
fn a_status_is_written_as_the_file_writes_it() {
    assert_eq!(
        marked(TABLE, 0, Status::Done),
        TABLE.replace("시작 전", "끝")
    );
    assert_eq!(
        marked(TABLE, 0, Status::InProgress),
        TABLE.replace("시작 전", "진행 중")
    );
    assert_eq!(
        marked(TABLE, 1, Status::Open),
        TABLE.replace("끝", "시작 전")
    );
    for (before, after) in [
        ("TODO", "DONE"),
        ("⬜", "✅"),
        ("🔲 todo", "✅ done"),
        ("[ ]", "[x]"),
    ] {
        let table = |status| format!("Task | Status\n--|--\na | {status}\n");
        assert_eq!(marked(&table(before), 0, Status::Done), table(after));
    }
}

#[test]
fn a_status_that_its_next_words_take_back_is_not_trusted() {
    let status_of =
        |cell: &str| read(&format!("Task|Status\n-|-\na|done\nb|{cell}\n")).tasks[1].status;
    for cell in [
        "완료 예정",
        "Done except tests",
        "Done?",
        "Done (partially)",
        "✅ 50%",
        "To Do (blocked)",
        "Pending approval",
    ] {
        assert_eq!(status_of(cell), Status::Unclear, "{cell}");
    }
    assert_eq!(status_of("Done (2026-05-12, #12)"), Status::Done);
    assert_eq!(status_of("진행 전"), Status::Open);
}

#[test]
fn a_row_is_no_repeat_by_its_number_alone_and_a_bold_label_is_no_task() {
    let text = "## Task 1: Login\n- [ ] a\n## More\n| # | Task | Status | Notes |\n|-|-|-|-|\n\
        | | **Web** | | |\n| 1 | Logo | todo | 보류 |\n| 1 | Login form | todo | |\n";
    assert_eq!(work(text), ["Task 1: Login", "Logo"]);
    assert!(read(text).tasks[2].attributes.hold.is_some());
}

#[test]
fn a_dependency_is_read_in_each_spelling_that_backlog_md_takes() {
    let text = BACKLOG.replace("\n  - task-5", " [task-05, \"6\"] # first");
    assert_eq!(
        read(&text).tasks[0].attributes.after,
        ["task-05", "6", "task-5", "task-6"]
    );
}

#[test]
fn a_note_stays_inside_its_cell() {
    let noted = annotated(TABLE, 0, Some(&note(NoteKind::NeedsYou, "a | b")));
    assert!(noted.contains("| 가 (autopilot 2027-01-02 needs you: a \\| b) | 시작 전 |"));
}

#[test]
fn an_unknown_status_is_named_until_the_settings_explain_it() {
    let text = "| Task | Status |\n|--|--|\n| a | Done |\n| b | Ready for QA |\n";
    let diagnostic = read(text).diagnostics[0].to_string();
    assert!(diagnostic.starts_with("tasks.md:4: can't tell what `Ready for QA` means"));
    let syntax = Syntax {
        statuses: [("ready for qa".into(), Status::Open)].into(),
        ..Syntax::default()
    };
    assert_eq!(titles_of_work(&read_with(text, &syntax)), ["b"]);
}

#[test]
fn a_table_that_repeats_the_tasks_or_is_about_something_else_has_none() {
    let table = "| ID | Task | Status |\n|--|--|--|\n| T-1 | Paint | todo |\n";
    assert_eq!(
        read(&format!("{table}\n## T-1: Paint\nStatus: todo\n"))
            .tasks
            .len(),
        1
    );
    assert_eq!(
        read(&format!("## Task 1\n- [ ] a\n\n{table}")).tasks.len(),
        2
    );
    for other in [
        "| Feature | Web | App |\n|--|--|--|\n| a | ✅ | ⬜ |\n",
        "| Title | Status |\n|--|--|\n| Use Rust | accepted |\n",
        "| Phase | Plans | Status |\n|--|--|--|\n| 1 | 0/2 | Not started |\n",
    ] {
        assert_eq!(read(other).tasks.len(), 0, "{other}");
    }
}

#[test]
fn a_row_that_repeats_a_heading_can_finish_it_or_make_it_wait() {
    let text = "| ID | Task | Status | Depends on |\n|--|--|--|--|\n| A-1 | a | done | |\n\
        | A-2 | b | todo | A-3 |\n| A-3 | c | todo | |\n## A-1 a\n- [ ] x\n## A-2 b\n- [ ] y\n";
    assert_eq!(work(text), ["c", "b"]);
    assert_eq!(read(text).tasks[3].attributes.after, ["A-3"]);
}

#[test]
fn headings_with_a_status_are_tasks() {
    for layout in [
        "## {title} ({status})",
        "## [{status}] {title}",
        "## {status} {title}",
        "## {title} — {status}",
        "## {title}\n\n- **Status:** {status}",
    ] {
        let heading = |title, status| layout.replace("{title}", title).replace("{status}", status);
        let text = |status| {
            format!(
                "{}\ntext\n{}\n",
                heading("Paint", status),
                heading("Sand", "DONE")
            )
        };
        assert_eq!(work(&text("TODO")), ["Paint"], "{layout}");
        assert_eq!(read(&text("TODO")).tasks[0].notes, "text");
        assert_eq!(marked(&text("TODO"), 0, Status::Done), text("DONE"));
    }
}

#[test]
fn a_decorated_heading_or_the_column_of_a_board_is_no_task() {
    for text in [
        "## 🚧 Known issues\ntext\n## 📦 Install\ntext\n## 📖 Usage\n",
        "## ⬜ To do\ntext\n## 🚧 In progress\ntext\n## ✅ Done\n",
        "## Backend (in progress)\n- [x] a\n## Web (planned)\n- [x] b\n",
    ] {
        assert_eq!(work(text), [""; 0], "{text}");
    }
}

#[test]
fn a_heading_without_a_status_among_those_with_one_is_named() {
    let diagnostics = read("## ✅ Sand\n## ⬜ Paint\n## Dry\n").diagnostics;
    assert_eq!(diagnostics[0].line, Some(3));
}

#[test]
fn a_file_with_a_status_is_one_task() {
    assert_eq!(work(BACKLOG), ["Add a sitemap"]);
    let task = &read(BACKLOG).tasks[0];
    assert_eq!((&*task.id, task.opened), ("task-7", day("2026-05-12")));
    assert_eq!(task.attributes.after, ["task-5"]);
    assert!(task.notes.ends_with("- [ ] #1 Each page once"));
    assert_eq!(
        read(&BACKLOG.replace("05-13", "06-01")).tasks[0].revision,
        task.revision
    );
    assert!(
        read(&BACKLOG.replace("[seo]", "[seo, private]")).tasks[0]
            .attributes
            .private
    );
}

#[test]
fn such_a_file_gets_only_statuses_that_its_tool_knows_and_a_note_as_a_comment() {
    let change = Change::new(Status::Cancelled, Some(note(NoteKind::Closed, "no SEO")));
    let closed = read(BACKLOG).with_changes(BACKLOG, &[(0, change)]).unwrap();
    assert_eq!(
        closed,
        BACKLOG.replace("To Do", "Done # (autopilot 2027-01-02 closed: no SEO)")
    );
    let reopened = read(&closed).with_changes(&closed, &[(0, Change::new(Status::Open, None))]);
    assert_eq!(reopened.unwrap(), BACKLOG);
}

#[test]
fn a_list_with_front_matter_stays_a_list() {
    let text = "---\nid: roadmap\ntitle: Roadmap\nstatus: in progress\n---\n- [ ] a\n- [ ] b\n";
    assert_eq!(work(text), ["a", "b"]);
}

#[test]
fn a_file_with_text_and_no_task_is_named() {
    let diagnostics = read("# Plan\n\nFix the login, and then the search.\n").diagnostics;
    assert!(diagnostics[0].message.starts_with("no task was found"));
    assert_eq!(read("# Tasks\n\n").diagnostics, []);
}
