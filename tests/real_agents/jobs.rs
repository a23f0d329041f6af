//! The main path: a job, its check, a conflict that is sent back, a review and a cancel.

use std::{fs, path::Path};

use serde_json::json;

use crate::{
    for_agents,
    scenarios::{assert_has, column, entries, wait_until},
    support::{REVIEWED, Reply, Rig, Step, VERIFY, done, read, report, write},
};

const GREETING: &str = "{cwd}/greeting.txt";

/// The steps that put this text in the greeting and report.
fn greet(text: &str) -> [Step; 3] {
    [read(GREETING), write(GREETING, text), done()]
}

fn steps_so_far(rig: &Rig) -> Vec<String> {
    column(&rig.json(&["runs"])["runs"], &["step", "status"])
}

for_agents!(work_that_fails_its_check_is_mended_and_merged: claude, codex, gemini, opencode);
fn work_that_fails_its_check_is_mended_and_merged(agent: &str) {
    let rig = Rig::new(|call| {
        let has_seen_the_check = call.text.contains("the greeting lacks its second word");
        call.play(&greet(if has_seen_the_check {
            "안녕 world\n"
        } else {
            "안녕\n"
        }))
    });
    let check = "grep -q world greeting.txt || grep -q hello greeting.txt || \
                 { echo the greeting lacks its second word; exit 1; }";
    rig.script("check.sh", check);
    let rig = rig.begin(agent, &format!("{VERIFY}[retry]\nbackoff = '0s'\n"));
    rig.once();
    assert_eq!(
        steps_so_far(&rig),
        [
            "work completed",
            "verify failed",
            "work completed",
            "verify completed"
        ]
    );
    assert_has(rig.line("T-1"), "[?]");
    assert!(rig.run_view(0)["session"].is_string());
    let transcript = rig.run(&["logs", "r1"]);
    assert_has(&transcript, "greeting.txt");
    assert_has(&transcript, "Finished.");

    assert_eq!(rig.read("greeting.txt"), "hello\n");
    rig.run(&["merge", "T-1"]);
    assert_eq!(rig.read("greeting.txt"), "안녕 world\n");
    assert_has(rig.line("T-1"), "[x]");
}

for_agents!(a_conflict_is_sent_back_and_resolved_with_no_git_command: claude, codex, gemini, opencode);
fn a_conflict_is_sent_back_and_resolved_with_no_git_command(agent: &str) {
    let rig = Rig::new(|call| {
        let has_read_markers = call.results.iter().any(|told| told.contains("<<<<<<<"));
        call.play(&greet(if has_read_markers {
            "good morning world\n"
        } else {
            "hello world\n"
        }))
    });
    let rig = rig.begin(agent, "");
    rig.once();
    rig.write("greeting.txt", "good morning\n");
    rig.commit("Greet by the time of day");
    rig.once();
    assert_eq!(steps_so_far(&rig), ["work completed"; 2]);
    rig.run(&["merge", "T-1"]);
    assert_eq!(rig.read("greeting.txt"), "good morning world\n");
}

for_agents!(a_reviewer_sends_work_back_and_cannot_change_it: claude, codex, gemini, opencode);
fn a_reviewer_sends_work_back_and_cannot_change_it(agent: &str) {
    let rig = Rig::new(|call| {
        let folder = Path::new(call.run_folder().unwrap_or_default());
        match folder.file_name().unwrap_or_default().to_str().unwrap() {
            "r1" => call.play(&greet("oi world\n")),
            "r2" => call.play(&[
                write("{cwd}/meddling.txt", "by the reviewer\n"),
                report(&json!({"outcome": "done", "findings": ["Oi is rude"]})),
            ]),
            "r3" if call.text.contains("Oi is rude") => call.play(&greet("dear world\n")),
            _ => call.play(&[done()]),
        }
    });
    let rig = rig.begin(agent, REVIEWED);
    rig.once();
    assert_has(rig.line("T-1"), "[?]");
    let branch = rig.branch();
    let changed = rig.git(&["diff", "--name-only", "main", &branch]);
    assert_eq!(changed, "greeting.txt\n");
    let greeting = rig.git(&["show", &format!("{branch}:greeting.txt")]);
    assert_eq!(greeting, "dear world\n");
    // The author is shown the reviewer's transcript, and not its raw events.
    let calls = rig.model.calls();
    assert!(calls.iter().all(|call| !call.text.contains(r#"{"type":"#)));
}

for_agents!(a_cancel_keeps_the_work_so_far_and_leaves_no_process: claude, codex, gemini, opencode);
fn a_cancel_keeps_the_work_so_far_and_leaves_no_process(agent: &str) {
    let steps = vec![write("{cwd}/half.txt", "half\n"), Step::Reply(Reply::Hang)];
    let rig = Rig::playing(steps).begin(agent, "");
    let _daemon = rig.daemon();
    rig.model.wait_for_step(1);
    let state = rig.state().unwrap();
    assert!(is_any_process_in(&state));

    rig.run(&["cancel", "T-1"]);
    wait_until("the run has ended", || rig.runs() == ["T-1 cancelled"]);
    wait_until("its processes are gone", || !is_any_process_in(&state));
    let half = rig.git(&["show", &format!("{}:half.txt", rig.branch())]);
    assert_eq!(half, "half\n");
}

/// Whether any process has its working folder inside this one.
fn is_any_process_in(folder: &Path) -> bool {
    entries(Path::new("/proc")).iter().any(|process| {
        fs::read_link(process.join("cwd")).is_ok_and(|working| working.starts_with(folder))
    })
}
