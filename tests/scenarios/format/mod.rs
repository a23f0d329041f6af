//! The state that a released format left behind, which every later release must take up whole.
//!
//! A failure here means that an upgrade would lose something. Add a migration, and leave the
//! fixture as it is.

mod fixture;
mod making;
mod values;

use std::{fs, path::Path};

use autopilot::config::Paths;

use self::fixture::{database, texts};
use crate::support::{chat::Chat, *};

fn format_1_workspace() -> Workspace {
    fixture::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1"))
}

#[test]
#[ignore = "makes a fixture of today's format, and keeps it in the folder that FIXTURE names"]
fn a_new_fixture_can_be_made() {
    let scratch = tempfile::tempdir().unwrap();
    let folder =
        std::env::var_os("FIXTURE").map_or(scratch.path().into(), std::path::PathBuf::from);
    fixture::save(&making::used_workspace(), &folder);
    values::assert_all_are_read(&fixture::load(&folder));
}

#[test]
fn a_migrated_database_has_the_schema_of_a_new_one() {
    let [migrated, new] = [format_1_workspace(), Workspace::new("", "")].map(|workspace| {
        workspace.run(&["runs"]);
        let declarations = "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL
            UNION SELECT 'format ' || user_version FROM pragma_user_version ORDER BY 1";
        texts(&database(&workspace), declarations)
    });
    assert_eq!(
        migrated, new,
        "a released migration has been edited; add another instead"
    );
}

#[test]
fn a_workspace_finds_its_state_where_it_left_it() {
    let state = Paths::resolve(Path::new("/usr"), None).unwrap().state;
    assert_eq!(state.file_name().unwrap(), "usr-b1c4baacf9b7");
}

#[test]
fn state_that_an_older_daemon_is_using_is_left_as_it_is() {
    let workspace = format_1_workspace();
    let lock = fs::File::create(workspace.state().unwrap().join("daemon.lock")).unwrap();
    lock.lock().unwrap();
    assert_has(
        workspace.error(&["status"]),
        "the daemon of an older release",
    );
    assert_eq!(
        texts(
            &database(&workspace),
            "SELECT 'format ' || user_version FROM pragma_user_version"
        ),
        ["format 1"]
    );
    drop(lock);
    workspace.run(&["status"]);
}

#[test]
fn a_note_that_the_first_release_did_not_read_is_as_old_as_any_task() {
    let workspace = format_1_workspace();
    let judge = judge::StandIn::new(&[("GS-", "Everything is off", "superseded")]);
    workspace.configure(&judge.config());
    workspace.write(
        "tasks.md",
        format!("Everything is off.\n\n{}", workspace.read("tasks.md")),
    );
    let rows = workspace.scan().join("\n");
    assert!(
        rows.contains("GS-16 fresh")
            && rows.contains("GS-17 unsure")
            && !rows.contains("superseded"),
        "{rows}"
    );
}

#[test]
fn no_stored_value_loses_a_field() {
    values::assert_all_are_read(&format_1_workspace());
}

#[test]
fn history_reads_as_it_was_written() {
    let workspace = format_1_workspace();
    let runs = |task| {
        column(
            &workspace.json(&["runs", task])["runs"],
            &["step", "type", "node", "status"],
        )
    };
    assert_eq!(workspace.runs().len(), 24);
    assert_eq!(runs("GS-6"), ["work work here failed"; 2]);
    assert_eq!(runs("GS-12"), ["work work far completed"]);
    assert_eq!(runs("GS-24"), ["work work here cancelled"]);
    let first = [
        "draw work here completed",
        "count check here failed",
        "review review here completed",
    ];
    let second = [
        "draw rework here completed",
        "count check here completed",
        "review review here completed",
    ];
    assert_eq!(runs("GS-8"), [first, second].concat());

    let run = &workspace.json(&["runs", "GS-1"])["runs"][0];
    assert_eq!(run["cost_usd"], 0.25);
    assert_eq!(
        column(&run["outputs"], &["type"]),
        ["note", "url", "log", "preview", "decision", "file"]
    );
    assert_eq!(workspace.run(&["logs", "GS-1"]), "GS-1 작업 중\n");
    assert_has(
        workspace.run(&["logs", "-n", "1000"]),
        "GS-26: its parent GS-23 is cancelled",
    );
    assert_has(
        workspace.run(&["timeline", "이미지"]),
        "GS-1 대표 이미지 줄이기",
    );
    assert_has(
        workspace.run(&["why", "GS-15"]),
        "superseded, by judge: There is no fax",
    );
    assert_has(workspace.run(&["status"]), "paused since");
}

/// This holds only while the digests of tasks, records, probes, judges and prompts are made as they
/// were.
#[test]
fn remembered_verdicts_cost_no_call() {
    let workspace = format_1_workspace();
    let verdicts = [
        "GS-5 fresh hold",
        "GS-6 fresh hold",
        "GS-9 fresh hold",
        "GS-10 fresh hold",
        "GS-14 fresh hold",
        "GS-16 fresh wait",
        "GS-17 unsure hold",
        "GS-18 fresh skip",
        "GS-19 duplicate hold",
        "GS-22 fresh wait",
        "GS-24 fresh hold",
        "GS-25 fresh wait",
        "GS-28 fresh hold",
    ];
    assert_eq!(workspace.scan(), verdicts);
    assert_eq!(workspace.read("../home/judged"), "");

    database(&workspace)
        .execute("DELETE FROM memories", [])
        .unwrap();
    workspace.scan();
    assert_has(workspace.read("../home/judged"), "asked");
}

#[test]
fn what_a_crash_left_undone_is_finished_and_nothing_is_done_again() {
    let workspace = format_1_workspace();
    let chat = Chat::start();
    chat.table(&workspace, "webhook");
    let garden = workspace.read("tasks-garden.md");
    fs::write(
        workspace.path("tasks-garden.md"),
        garden.strip_suffix("plastic.)\n").unwrap(),
    )
    .unwrap();
    workspace.run(&["resume"]);
    workspace.once();

    assert_eq!(workspace.read("tasks-garden.md"), garden);
    assert_has(workspace.line("GS-7"), "closed: We wrote our own.");
    assert_has(workspace.line("[x] GS-25"), "Seen by no daemon.");
    // GS-14 has an approval, which lapses ten years after the fixture was made.
    assert!(
        workspace
            .started()
            .iter()
            .all(|start| start == "GS-14 work"),
        "{:?}",
        workspace.started()
    );
    let told = column(
        &chat.wait_for("webhook", "Waiting for you: GS-28")["notices"],
        &["topic", "task"],
    );
    assert!(
        !told.contains(&"approval GS-9".into()),
        "it had been told before"
    );
}

#[test]
fn what_waited_for_a_person_can_still_be_answered() {
    let workspace = format_1_workspace();
    let chat = Chat::start();
    chat.table(&workspace, "webhook");
    workspace.run(&["close", "GS-14"]);
    let waiting = [
        "question GS-5",
        "start GS-28",
        "step GS-9",
        "failure GS-6",
        "stopped GS-24",
        "work GS-10",
    ];
    let doubted = ["doubt GS-17", "doubt GS-19"];
    assert_eq!(
        column(&workspace.json(&["inbox"])["items"], &["kind", "id"]),
        [&waiting[..], &doubted].concat()
    );
    workspace.run(&["answer", "GS-5", "Use SQLite"]);
    workspace.run(&["approve", "GS-9"]);
    workspace.run(&["approve", "GS-10"]);
    workspace.run(&["keep", "GS-15"]);
    assert_eq!(
        workspace.line("GS-15"),
        "- [ ] GS-15 Mend the fax (추가: 2020-01-01)"
    );
    assert_has(workspace.scan().join("\n"), "GS-15 fresh");
    workspace.run(&["close", "GS-15"]);
    let claim = workspace.json(&["runs", "GS-22"])["runs"][0]["id"].take();
    workspace.run(&["report", claim.as_str().unwrap(), "done", "Painted"]);
    workspace.run(&["resume"]);

    workspace.once();

    let mut started = workspace.started();
    started.sort();
    assert_eq!(started, ["GS-5 work", "GS-9 print"]);
    assert_eq!(
        workspace.read("printed"),
        "sketch 1\n",
        "the last step got what the first had left"
    );
    for task in ["GS-5", "GS-9", "GS-10", "GS-22"] {
        assert_has(workspace.line(&format!("{task} ")), "[x]");
    }
}
