//! The morning after: `review`, proposals, the laptop and the phone.

mod conversations;
mod laptop;
mod phone;
mod proposals;
mod review;
mod second_clone;

use crate::support::{NO_JUDGE, Workspace, assert_has, node, terminal::Terminal, wait_until};

/// B tasks make a file, F tasks fail and Q tasks ask. After the night, each ends with no change.
const WORKER: &str = r#"if [ ! -e "$HOME/morning" ]; then case $AUTOPILOT_TASK_ID in
    F*) echo 'error: tax(100) is 7, not $5'; exit 1;;
    Q*) printf %s '{"outcome": "needs_input", "summary": "iOS or 웹?\n1. iOS\n2. 웹"}' >"$AUTOPILOT_RESULT";;
    *) printf -- '-- x\n++i\n' >$AUTOPILOT_TASK_ID.txt
       echo "{\"summary\": \"Made $AUTOPILOT_TASK_ID.\"}" >"$AUTOPILOT_RESULT";;
    esac; fi"#;

const NIGHT: &str = "\
- [ ] B-1 장바구니 만들기
- [ ] B-2 결제 붙이기 after:B-1
- [ ] B-3 영수증 보내기 after:B-2
- [ ] F-1 Round the tax
- [ ] B-4 Add search
- [ ] B-5 Add sorting
- [ ] A-1 Deploy the docs
- [ ] B-6 Add filters
- [ ] Q-1 Pick a platform
- [ ] B-7 Add a footer
- [ ] F-2 Fix the export
- [ ] B-8 Add a header
- [ ] A-2 Deploy the shop
- [ ] B-9 Add a sitemap
";

/// Runs these tasks overnight in a repository whose check counts its runs.
fn night_of(workspace: Workspace, tasks: &str) -> Workspace {
    workspace.write("tasks.md", tasks);
    workspace.configure(&format!(
        "{NO_JUDGE}{}worktree = true\n[retry]\nattempts = 1\n[approval]\nwords = ['deploy']\n\
         [verify]\ncommand = ['sh', '-c', 'echo >>\"$HOME/checks\"']\n",
        node(2, WORKER)
    ));
    let workspace = workspace.in_git();
    workspace.once();
    workspace.write("../home/morning", "");
    workspace
}

/// Nine branches, two failures, a question and two approvals.
fn night() -> Workspace {
    let workspace = night_of(Workspace::new("", ""), NIGHT);
    assert_eq!(workspace.json(&["status"])["inbox"], 14);
    workspace
}

/// Settles all of the [`NIGHT`] in a running `review`, one item at a time.
fn clear_the_night(mut terminal: Terminal, workspace: &Workspace) {
    let question = terminal.choose("Q-1 Pick a platform", 'a');
    assert_has(question, "iOS or 웹?\n  1. iOS\n  2. 웹");
    terminal.answer("~웹 먼저, it's \"fine\"");
    terminal.choose("A-1 Deploy", 'y');
    terminal.choose("A-2 Deploy", 'y');
    assert_has(terminal.choose("F-1 Round", 'r'), "tax(100) is 7, not $5");
    terminal.choose("F-2 Fix", 'd');
    for _ in 0..9 {
        let card = terminal.choose("Review its work", 'm');
        for part in ["says: Made B-", "verify passed", ".txt  +2 -0", "+-- x"] {
            assert_has(&card, part);
        }
    }
    terminal.wait_for("merged 9 tasks");
    assert!(terminal.finish());
    assert_eq!(terminal.keys, 14);
    assert_is_cleared(workspace);
}

fn assert_is_cleared(workspace: &Workspace) {
    wait_until("every task has ended", || {
        workspace.json(&["status"])["open"] == 0
    });
    assert_eq!(workspace.read("tasks.md").matches("[x]").count(), 13);
    let files = workspace.git(&["ls-tree", "--name-only", "main"]);
    assert_eq!(files.matches("B-").count(), 9);
    let prompts = (1..40).map(|run| workspace.read(&format!("../home/r{run}.prompt")));
    assert_has(prompts.collect::<String>(), "~웹 먼저, it's \"fine\"");
}
