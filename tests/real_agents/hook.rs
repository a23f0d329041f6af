//! The manual's hook, which proposes the decisions of a Claude Code session when that ends.

use std::process::{Command, Stdio};

use crate::{
    scenarios::{assert_has, column, fleet::succeed, judge::StandIn, wait_until},
    support::{Reply, Rig},
};

const MANUAL: &str = include_str!("../../docs/proposals.md");

#[test]
#[ignore = "needs the real agents"]
fn the_manuals_hook_proposes_what_the_person_decided_and_not_what_claude_said() {
    let judge = StandIn::new(&[
        (
            "The greeting stays as it is",
            "인사말은 그대로 두자",
            "said",
        ),
        ("The check is dropped", "drop the check script", "said"),
        ("Make the greeting", "stays as it is", "superseded"),
    ]);
    let rig = Rig::new(|_| Reply::Say("Fine. Let us also drop the check script.".into()));
    let (_, from_hook) = MANUAL.split_once("## A hook for Claude Code").unwrap();
    let (_, from_recipe) = from_hook.split_once("```json\n").unwrap();
    let (recipe, _) = from_recipe.split_once("```").unwrap();
    rig.write(".claude/settings.local.json", recipe);
    let rig = rig.begin_with(&format!("[gate]\nsettle = '0s'\n{}", judge.config()));

    let like_ours = rig.command(&[]);
    let variables = || {
        like_ours
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)))
    };
    let session = |arguments: &[&str]| {
        let mut claude = Command::new("claude");
        claude.env_clear().envs(variables()).stdin(Stdio::null());
        succeed(claude.current_dir(rig.path("")).args(arguments));
    };
    let log = || rig.read("../home/.claude/autopilot.log");
    session(&["-p", "Look at the greeting"]);
    wait_until("the first session is read", || log().contains("Found 0"));
    session(&["-p", "--continue", "아니, 인사말은 그대로 두자"]);
    wait_until("the second is read", || log().contains("Found 1"));

    assert_has(log(), "(1 of them not read before)");
    assert_has(log(), "The judge named 1 other");
    let items = rig.json(&["inbox"])["items"].take();
    assert_eq!(column(&items, &["title"]), ["The greeting stays as it is"]);
    assert_eq!(column(&items[0]["holds"], &["id"]), ["T-1"]);
}
