//! What each agent is told that it may do. `tests/real_agents/shell.rs` shows that they obey.

use super::*;
use crate::model::ProtectedPaths;

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(String::from).collect()
}

/// The arguments on a node where just these conditions hold, with the placeholders left in.
fn arguments_where(
    conditions: &[&str],
    agent: Agent,
    permissions: &Permissions,
    extra: &[String],
) -> Vec<String> {
    let holds = |condition: &str| match condition.strip_prefix('!') {
        Some(negated) => !conditions.contains(&negated),
        None => conditions.contains(&condition),
    };
    let settle = |word: String| {
        let Some(directive) = word.strip_prefix("{node ") else {
            return Some(word);
        };
        let (header, text) = directive.split_once('}').unwrap();
        let mut names = header.split(' ');
        let is_argument = matches!(names.next(), Some("argument" | "json_file"));
        (is_argument && names.all(holds)).then(|| text.to_owned())
    };
    let arguments = agent.arguments(permissions, extra);
    arguments.into_iter().filter_map(settle).collect()
}

fn work() -> Permissions<'static> {
    Permissions {
        may_edit: true,
        ..Permissions::default()
    }
}

#[test]
fn claude_may_run_the_check_and_the_users_mode_replaces_the_default() {
    let checks = ["cargo test", "sh -c x),Bash"].map(words);
    let work = Permissions {
        checks: checks.iter().map(Vec::as_slice).collect(),
        ..work()
    };
    let claude = Agent::Claude.arguments(&work, &[]);
    assert!(claude.contains(&"Bash(cargo test:*)".into()));
    assert!(claude.contains(&"acceptEdits".into()));
    let is_too_wide = |word: &String| word.contains("x),Bash") || word.starts_with("Bash(git");
    assert!(!claude.iter().any(is_too_wide));
    let claude = Agent::Claude.arguments(&work, &words("--permission-mode=auto"));
    assert!(!claude.contains(&"acceptEdits".into()));
}

#[test]
fn claude_has_a_whole_shell_only_where_every_command_is_sandboxed() {
    let has_shell = |conditions| {
        arguments_where(conditions, Agent::Claude, &work(), &[]).contains(&"Bash".into())
    };
    assert!(has_shell(&["sandbox"]));
    assert!(!has_shell(&[]));
    assert!(!has_shell(&["sandbox", "claude_exceptions"]));
}

#[test]
fn claude_is_given_one_system_prompt_with_both_texts() {
    let extra = words("--append-system-prompt=First. --model opus --append-system-prompt Second.");
    let mut arguments = Agent::Claude.arguments(&work(), &extra);
    let prompts = helpers::take_values(&mut arguments, "--append-system-prompt");
    assert_eq!(prompts.len(), 1);
    assert!(prompts[0].contains("result.json") && prompts[0].ends_with("First.\n\nSecond."));
    assert!(arguments.ends_with(&words("--model opus")));
}

#[test]
fn an_agent_that_may_not_edit_can_write_only_in_its_runs_folder() {
    let review = Permissions::default();
    let claude = arguments_where(&[], Agent::Claude, &review, &[]);
    assert!(claude.contains(&"dontAsk".into()) && !claude.contains(&"Bash(mv:*)".into()));
    let edits: Vec<_> = claude
        .iter()
        .filter(|word| word.starts_with("Edit"))
        .collect();
    assert_eq!(edits.len(), 3);
    assert!(
        edits
            .iter()
            .all(|rule| rule.starts_with("Edit(/{node:pattern:run}/"))
    );

    let codex = arguments_where(&[], Agent::Codex, &review, &[]);
    assert!(codex.ends_with(&words("--sandbox workspace-write --cd {node:text:run} -")));
}

#[test]
fn a_sandbox_that_the_user_chooses_for_codex_replaces_ours() {
    let has_profile = |extra| {
        let arguments = arguments_where(&["plain_paths"], Agent::Codex, &work(), &words(extra));
        arguments.contains(&"default_permissions=\"autopilot\"".into())
    };
    assert!(has_profile("--model o9"));
    assert!(has_profile(
        "-c sandbox_workspace_write.network_access=true"
    ));
    assert!(!has_profile("-s read-only"));
    assert!(!has_profile("--approve-for-me"));
    assert!(!has_profile("--config=default_permissions=mine"));
}

#[test]
fn codex_is_given_no_path_that_it_would_refuse_or_misread() {
    let permissions = Permissions {
        protected: ProtectedPaths {
            state_folders: words("/state"),
            secret_files: words("/state/a/console-token /code/[a]/key"),
            checkouts: words("/code/[a]"),
            ..ProtectedPaths::default()
        },
        ..work()
    };
    let arguments = arguments_where(&["plain_paths"], Agent::Codex, &permissions, &[]);
    let setting = arguments.iter().find(|word| word.contains(".filesystem="));
    let setting: toml::Table = setting.unwrap().parse().unwrap();
    let files = setting["permissions"]["autopilot"]["filesystem"].as_table();
    let absolute = files
        .unwrap()
        .iter()
        .filter(|(path, _)| path.starts_with('/'));
    let entries: Vec<_> = absolute
        .map(|(path, access)| format!("{path} {access}"))
        .collect();
    assert_eq!(
        entries,
        [
            r#"/code/ "read""#,
            r#"/code/[[]a[]]/key "deny""#,
            r#"/state "deny""#
        ]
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
