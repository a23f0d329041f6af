//! Uses the product until its state holds something of every kind.

use std::fs;

use super::fixture::{database, texts};
use crate::support::{chat::Chat, *};

const CONFIG: &str = include_str!("config.toml");

pub fn used_workspace() -> Workspace {
    let workspace = Workspace::new(include_str!("tasks.md"), "");
    workspace.write(
        "decision-log/fax.md",
        "# The fax line is shut\n\nDate: 2021-01-01\n",
    );
    workspace.write("tasks-garden.md", "- [ ] GS-27 Water the plants HOLD\n");
    workspace.write("README", "A shop\n");
    let workspace = workspace.in_git().published();
    let chat = Chat::start();
    workspace.write("../home/judge.sh", include_str!("judge.sh"));
    workspace.write("../home/worker.sh", include_str!("worker.sh"));
    workspace.script("../home/bin/ssh", "exec sh");
    chat.table(&workspace, "webhook");

    fail_to_push_and_to_pass_the_exam(&workspace);
    workspace.configure(CONFIG);
    work_through_the_list(&workspace);
    crash_among_runs(&workspace, &chat);
    leave_edits_unwritten(&workspace);
    propose_a_decision(&workspace);
    leave_the_judge_with_nothing_to_do(&workspace);
    workspace
}

fn fail_to_push_and_to_pass_the_exam(workspace: &Workspace) {
    workspace.git(&["remote", "set-url", "origin", "../hub"]);
    workspace.script("../hub/hooks/pre-receive", "exit 1");
    workspace.configure("[git]\nsync = true\n");
    workspace.run(&["close", "GS-23", "--reason", "We have moved."]);
    workspace.once();
    workspace.git(&["remote", "remove", "origin"]);
    workspace.configure(
        "[[judge]]\nkind = 'command'\ncommand = ['sh', '../home/judge.sh', 'examined']\n",
    );
    workspace.scan();
}

fn work_through_the_list(workspace: &Workspace) {
    workspace.write("decision-log/hours.md", "# We open at nine\n");
    workspace.run(&["decide", "Paint stays in the budget"]);
    workspace.once();
    fs::remove_file(workspace.path("decision-log/hours.md")).unwrap();
    workspace.run(&["answer", "GS-4", "Use SQLite"]);
    workspace.run(&["approve", "GS-13"]);
    workspace.run(&["keep", "GS-16"]);
    workspace.run(&["close", "GS-11"]);
    workspace.once();
    workspace.run(&["claim"]);
}

/// The daemon dies with a notice undelivered and a run under way, which then ends.
fn crash_among_runs(workspace: &Workspace, chat: &Chat) {
    let daemon = workspace.daemon();
    let start = |task: &str| {
        workspace.append("tasks.md", &format!("- [ ] {task} node:here\n"));
        wait_until("it has started", || {
            workspace
                .started()
                .contains(&format!("{} work", &task[..5]))
        });
    };
    start("GS-24 Index the archive");
    workspace.run(&["cancel", "GS-24"]);
    workspace.wait_for_line("[?] GS-24");
    start("GS-25 Compress the archive");
    workspace.wait_for_line("[~] GS-25");

    for _ in 0..100 {
        chat.script(503, "", "down");
    }
    workspace.append("tasks.md", "- [ ] GS-28 문서 배포 node:here\n");
    let bounced = "SELECT notice FROM outbox, routes WHERE notice LIKE '%GS-28%' AND route LIKE \
                   '%answered 503%'";
    wait_until("its notice has bounced", || {
        !texts(&database(workspace), bounced).is_empty()
    });
    drop(daemon);
    workspace.release();
    let run = workspace.json(&["runs", "GS-25"])["runs"][0]["id"].take();
    let exit = workspace
        .state()
        .unwrap()
        .join("runs")
        .join(run.as_str().unwrap())
        .join("exit");
    wait_until("the run has ended", || {
        fs::read(&exit).is_ok_and(|status| !status.is_empty())
    });

    workspace.run(&["pause"]);
    workspace.run(&["approve", "GS-14"]);
    workspace.run(&["add", "Answer a riddle"]);
}

/// Obstacles in the recovery folder leave one edit in the journal and another in the database, as
/// crashes would.
fn leave_edits_unwritten(workspace: &Workspace) {
    let [copies, pending, aside, draft] = ["copies", "pending", "aside", "draft"]
        .map(|name| workspace.state().unwrap().join("recovery").join(name));
    fs::remove_dir_all(&copies).unwrap();
    fs::write(&copies, "").unwrap();
    workspace.output(&["close", "GS-27", "--reason", "They are plastic."]);
    fs::remove_file(copies).unwrap();

    fs::rename(&pending, &aside).unwrap();
    fs::create_dir(&draft).unwrap();
    workspace.output(&["close", "GS-7", "--reason", "We wrote our own."]);
    fs::remove_dir(draft).unwrap();
    fs::rename(aside, pending).unwrap();
}

fn propose_a_decision(workspace: &Workspace) {
    workspace.write("../home/chat.txt", "Me: from now on we shut on Sundays\n");
    workspace.run(&["decide", "--from", "../home/chat.txt"]);
}

/// The judge gives no answer for the riddle, which then leaves the list.
fn leave_the_judge_with_nothing_to_do(workspace: &Workspace) {
    workspace.scan();
    workspace.replace(&format!("{}\n", workspace.line("riddle")), "");
    workspace.run(&["status"]);
}
