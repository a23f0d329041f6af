//! The permission rules of Claude Code. They hold its file tools, and its shell where there is no
//! sandbox.

use crate::agent::{
    Permissions,
    directive::{Condition, Place, When},
    helpers::command_line,
};

/// What every run may write in its folder.
const REPORTS: [&str; 3] = ["result.json", "progress", "outputs/**"];

/// Reading the work needs no rule, and nor do git's read-only commands. A rule for `git diff`
/// would also let `--output` write anywhere.
pub(super) fn allowed(permissions: &Permissions) -> Vec<String> {
    let always = When::always();
    let run = Place::Run.pattern();
    let mut words = vec!["--allowedTools".into(), "Bash(ls:*)".into()];
    // In a rule, `//` begins an absolute path.
    words.push(always.argument(&format!("Read(/{run}/**)")));
    words.extend(REPORTS.map(|name| always.argument(&format!("Edit(/{run}/{name})"))));
    if permissions.may_edit {
        // Claude keeps `mv` to the work. It does not do that for `chmod`.
        words.push("Bash(mv:*)".into());
    }
    words.extend(allowed_checks(permissions).map(|check| format!("Bash({check}:*)")));
    words
}

/// The checks that can be written as rules. A parenthesis would end a rule early, and a star would
/// widen it.
pub(super) fn allowed_checks(permissions: &Permissions) -> impl Iterator<Item = String> {
    let checks = permissions.checks.iter().map(|check| command_line(check));
    checks.filter(|check| !check.contains(['(', ')', '*']))
}

/// These hold even if the user's settings allow a whole tool.
pub(super) fn denied(permissions: &Permissions) -> Vec<String> {
    let protected = &permissions.protected;
    let rule = |tool: &str, path: &String| format!("{tool}({})", pattern(path));
    let secrets = protected.secret_files.iter();
    let unwritten = secrets.clone().chain(&protected.read_only);
    let mut rules: Vec<_> = secrets.map(|path| rule("Read", path)).collect();
    rules.extend(unwritten.map(|path| rule("Edit", path)));

    let mut words = Vec::new();
    if !rules.is_empty() {
        words.push("--disallowedTools".into());
        words.extend(rules);
    }
    let in_worktree = When::always().and(Condition::Worktree);
    for checkout in permissions.deniable_checkouts() {
        words.extend(in_worktree.option("--disallowedTools", &rule("Edit", checkout)));
    }
    words
}

/// A pattern for this path and all below it. No escape keeps a parenthesis from ending the rule,
/// so that is matched as any character.
fn pattern(path: &str) -> String {
    let mut pattern = String::from(if path.starts_with('/') { "/" } else { "" });
    for character in path.chars() {
        match character {
            '(' | ')' => pattern.push('?'),
            '\\' | '[' | ']' | '*' | '?' => pattern.extend(['\\', character]),
            _ => pattern.push(character),
        }
    }
    pattern
}
