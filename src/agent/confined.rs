//! What the agents without a sandbox of their own share. Where their node can confine a command,
//! all of the agent runs confined, and may use any tool. Elsewhere its own rules keep it narrow.

use super::{
    directive::{Action, Condition, When},
    helpers::command_line,
    permissions::Permissions,
};

pub(super) fn confined() -> When {
    When::always().and(Condition::Confinement)
}

pub(super) fn unconfined() -> When {
    When::always().unless(Condition::Confinement)
}

/// The directives that confine the agent and tell it what it may do. `project_settings` names the
/// files and folders of a project that the agent loads as code or as settings.
pub(super) fn directives(permissions: &Permissions, project_settings: &[&str]) -> Vec<String> {
    let (confined, unconfined) = (confined(), unconfined());
    let mut words = permissions.for_each_folder(&confined, Action::MakeFolder);
    words.extend(permissions.for_each_folder(&confined, Action::AllowWrites));
    words.push(confined.directive(Action::Confine, ""));
    for name in project_settings {
        words.push(unconfined.directive(Action::RequireUsersVersion, name));
    }
    words.push(When::always().directive(Action::Prompt, &permissions.instructions()));
    for check in &permissions.checks {
        let text = format!("You may run `{}`.", command_line(check));
        words.push(unconfined.directive(Action::Prompt, &text));
    }
    words
}
