//! The command line of Claude Code, which says what it may do.

use super::{rules, sandbox};
use crate::agent::{
    Permissions,
    directive::{Action, Condition, Place, When},
    helpers::{has_flag, take_values},
};

/// The flags for a stream of events. Only that format says when a usage limit resets.
pub const STREAMING: [&str; 4] = ["--print", "--output-format", "stream-json", "--verbose"];

const BUDGET_FLAG: &str = "--max-budget-usd";
const PROMPT_FLAG: &str = "--append-system-prompt";
const MODE_FLAG: &str = "--permission-mode";
const BYPASS_FLAG: &str = "--dangerously-skip-permissions";

pub(super) fn arguments(permissions: &Permissions, extra: &[String]) -> Vec<String> {
    let mut words = STREAMING.map(String::from).to_vec();
    if !has_flag(extra, &[MODE_FLAG, BYPASS_FLAG]) {
        let mode = if permissions.may_edit {
            "acceptEdits"
        } else {
            "dontAsk"
        };
        words.extend([MODE_FLAG, mode].map(String::from));
    }
    words.extend(rules::allowed(permissions));
    words.extend(rules::denied(permissions));

    let mut users_words = extra.to_vec();
    if !bypasses_permissions(extra) {
        let users_settings = take_values(&mut users_words, "--settings").pop();
        words.extend(sandbox::directives(permissions, users_settings.as_deref()));
        if !has_flag(extra, &["--setting-sources"]) {
            words.extend(without_project_settings());
        }
    }
    // Claude keeps only the last of these, so the texts are joined.
    let mut prompts = vec![system_prompt(permissions)];
    prompts.extend(take_values(&mut users_words, PROMPT_FLAG));
    words.extend([
        PROMPT_FLAG.into(),
        When::always().argument(&prompts.join("\n\n")),
    ]);
    words.extend(users_words);

    // Claude obeys the last budget flag, so ours is added only if it is lower than the user's.
    if let Some(allowance) = permissions.allowance
        && users_limit(extra).is_none_or(|limit| allowance < limit)
    {
        words.extend([BUDGET_FLAG.into(), format!("{:.2}", allowance.max(0.01))]);
    }
    words
}

pub(super) fn users_limit(extra: &[String]) -> Option<f64> {
    let mut words = extra.iter().flat_map(|word| word.split('='));
    words.find(|&word| word == BUDGET_FLAG)?;
    words.next()?.parse().ok()
}

fn bypasses_permissions(extra: &[String]) -> bool {
    let mode = take_values(&mut extra.to_vec(), MODE_FLAG).pop();
    has_flag(extra, &[BYPASS_FLAG]) || mode.is_some_and(|mode| mode == "bypassPermissions")
}

/// A project's hooks and MCP servers run outside the sandbox, and an agent may have written them or
/// their scripts. Leaving them out also leaves out `CLAUDE.md`, which is then read as that of an
/// added folder.
fn without_project_settings() -> Vec<String> {
    let always = When::always();
    let mut words = vec!["--setting-sources".into(), "user".into()];
    words.extend(always.option("--add-dir", &Place::Start.text()));
    let in_worktree = always.and(Condition::Worktree);
    words.extend(in_worktree.option("--add-dir", &Place::Work.text()));
    let variable = "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD=1";
    words.push(always.directive(Action::Export, variable));
    words
}

fn system_prompt(permissions: &Permissions) -> String {
    let mut prompt = permissions.instructions();
    prompt.push_str(" Write the result with your file tool.");
    for check in rules::allowed_checks(permissions) {
        prompt.push_str(&format!(" You may run `{check}`."));
    }
    prompt
}
