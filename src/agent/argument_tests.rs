//! What each agent is told that it may do.

use super::*;

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(String::from).collect()
}

#[test]
fn an_agent_may_run_the_check_and_the_users_flags_replace_the_defaults() {
    let checks = ["cargo test", "sh -c x),Bash"].map(words);
    let work = Permissions {
        may_edit: true,
        checks: checks.iter().map(Vec::as_slice).collect(),
        ..Permissions::default()
    };
    let claude = Agent::Claude.arguments(&work, &[]);
    assert!(
        claude.contains(&"Bash(cargo test:*)".into()) && claude.contains(&"acceptEdits".into())
    );
    assert!(
        claude
            .iter()
            .all(|word| !word.contains("x),Bash") && !word.starts_with("Bash(git"))
    );
    assert!(
        !Agent::Claude
            .arguments(&work, &words("--permission-mode=auto"))
            .contains(&"acceptEdits".into())
    );
    assert_eq!(
        Agent::Codex.arguments(&work, &words("-s read-only")),
        words(
            "exec --json --skip-git-repo-check -c features.unbounded_connection_retries=false --add-dir {run_dir} -s read-only -"
        )
    );
}

#[test]
fn an_agent_that_may_not_edit_can_write_only_in_its_runs_folder() {
    let claude = Agent::Claude.arguments(&Permissions::default(), &[]);
    assert!(
        claude.contains(&"dontAsk".into())
            && claude.contains(&"Edit(/{run_dir}/result.json)".into())
    );
    assert!(
        claude
            .iter()
            .filter(|word| word.starts_with("Edit"))
            .all(|rule| rule.starts_with("Edit(/{run_dir}/"))
    );
    assert_eq!(
        Agent::Codex.arguments(&Permissions::default(), &[]),
        words(
            "exec --json --skip-git-repo-check -c features.unbounded_connection_retries=false --sandbox workspace-write --cd {run_dir} -"
        )
    );
}

#[test]
fn the_lower_of_our_allowance_and_the_users_has_the_last_word() {
    let last = |allowance, extra| {
        let permissions = Permissions {
            allowance: Some(allowance),
            ..Permissions::default()
        };
        Agent::Claude
            .arguments(&permissions, &words(extra))
            .pop()
            .unwrap()
    };
    assert_eq!(last(5.0, "--max-budget-usd 2"), "2");
    assert_eq!(last(1.5, "--max-budget-usd=2"), "1.50");
    assert_eq!(last(0.001, "--model opus"), "0.01");
}
