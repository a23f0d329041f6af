//! Reads facts as release 0.1.0 wrote them, since its runs may end after an upgrade.

use chrono::FixedOffset;

use crate::{
    agent::Agent,
    flow::RunFacts,
    model::{Branch, BranchCommit, NodeTrouble, NodeTroubleKind},
    worktree::{read_agent, read_facts},
};

#[test]
fn every_fact_of_the_first_release_is_read() {
    let text = "agent=claude\n\
        unfit=no licence\n\
        obstacle=the index is locked\n\
        uncommitted=yes\n\
        stranded=it left work in the stash\n\
        unfinished=it left a rebase unfinished\n\
        lacks=spec.md\n\
        altered=yes\n\
        note=first\n\
        note=second\n\
        left=report.log\n\
        branch=autopilot/T1-abcdef\n\
        repository=/code\n\
        worktree=/state/worktrees/T1-abcdef\n\
        main=trunk\n\
        head=bbb\n\
        base=000\n\
        size= 3 files changed, 40 insertions(+), 2 deletions(-)\n\
        private=aaa\n\
        commit=aaa Short    \n\
        commit=bbb A subject that git has cu..\n\
        clock=+0900\n";
    let commit = |id: &str, subject: &str, is_private| BranchCommit {
        id: id.into(),
        subject: subject.into(),
        is_private,
    };
    let branch = Branch {
        name: "autopilot/T1-abcdef".into(),
        repository: "/code".into(),
        main: "trunk".into(),
        head: "bbb".into(),
        base: "000".into(),
        worktree: "/state/worktrees/T1-abcdef".into(),
        commits: vec![
            commit("aaa", "Short", true),
            commit("bbb", "A subject that git has …", false),
        ],
        files: 3,
        insertions: 40,
        deletions: 2,
        left_out: vec!["report.log".into()],
        had_given_files: false,
        is_uncommitted: true,
        is_here: false,
    };
    let expected = RunFacts {
        utc_offset: FixedOffset::east_opt(9 * 3600),
        trouble: Some(NodeTrouble::new(NodeTroubleKind::Unfit, "no licence")),
        obstacle: Some("the index is locked".into()),
        stranded: Some("it left work in the stash".into()),
        unfinished: Some("it left a rebase unfinished".into()),
        lacking_file: Some("spec.md".into()),
        has_waited: false,
        has_lingered: false,
        setup_failure: None,
        checked_tree: None,
        was_altered: true,
        notes: vec!["first".into(), "second".into()],
        branch: Some(branch),
    };
    assert_eq!(read_facts(text), expected);
    assert_eq!(read_agent(text), Some(Agent::Claude));
    assert_eq!(
        read_facts("checkout=no commit\n").trouble,
        Some(NodeTrouble::new(NodeTroubleKind::Checkout, "no commit"))
    );
}

#[test]
fn unknown_lines_and_a_branch_that_is_not_a_jobs_are_ignored() {
    let text = "agent=\nnotes=x\ngarbage\nbranch=main\nrepository=/code\nmain=main\nhead=aaa\n";
    assert_eq!(read_facts(text), RunFacts::default());
    assert_eq!(read_agent(text), None);
}

#[test]
fn a_branch_whose_ids_git_could_take_for_options_is_ignored() {
    let branch = "branch=autopilot/T1\nrepository=/shop\nmain=main\n";
    assert!(read_facts(&format!("{branch}head=a1\n")).branch.is_some());
    for ids in [
        "head=--all",
        "head=a1\nbase=--output=x",
        "head=a1\ncommit=-n Add",
    ] {
        assert_eq!(read_facts(&format!("{branch}{ids}\n")).branch, None);
    }
}
