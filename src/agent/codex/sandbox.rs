//! The sandbox of Codex, as a permission profile. It holds both its shell and its file tools.

use std::collections::BTreeMap;

use toml::{Table, Value};

use crate::agent::{
    Permissions,
    directive::{Action, Condition, Place, When},
    permissions::NO_UPDATE_CHECKS,
};

const PROFILE: &str = "autopilot";

/// Codex takes a path with one of these for a pattern, which it can only deny.
const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];

/// The directives that define the profile and choose it.
pub(super) fn directives(
    permissions: &Permissions,
    has_open_network: bool,
    when: &When,
) -> Vec<String> {
    let hosts = permissions.hosts.iter();
    let domains: Table = hosts.map(|host| (host.clone(), "allow".into())).collect();
    let network = Table::from_iter([
        ("enabled".into(), true.into()),
        ("allow_local_binding".into(), true.into()),
        ("domains".into(), domains.into()),
    ]);
    let mut settings = vec![
        format!("default_permissions=\"{PROFILE}\""),
        format!("permissions.{PROFILE}.network={}", Value::Table(network)),
        // Only the proxy keeps commands to the listed hosts.
        format!("features.network_proxy={}", !has_open_network),
    ];
    // A list of variables to exclude would replace the user's own, so these are emptied.
    let emptied = permissions.hidden_variables.iter().map(|&name| (name, ""));
    for (name, value) in emptied.chain(NO_UPDATE_CHECKS) {
        settings.push(format!("shell_environment_policy.set.{name}=\"{value}\""));
    }
    let mut words = permissions.for_each_folder(when, Action::MakeFolder);
    words.extend(settings.iter().flat_map(|text| when.option("-c", text)));

    let mut access = access_to_paths(permissions);
    if permissions.may_edit {
        words.extend(when.option("-c", &filesystem_setting(&access, permissions)));
    } else {
        words.extend(
            when.unless(Condition::Worktree)
                .option("-c", &filesystem_setting(&access, permissions)),
        );
        // Inside a hidden folder, Codex shows a read-only one only if that lies in a writable one.
        // The folder above a review's copy holds nothing but such copies.
        access.insert(format!("{}/..", Place::Work.quoted()), "write");
        words.extend(
            when.and(Condition::Worktree)
                .option("-c", &filesystem_setting(&access, permissions)),
        );
    }
    words
}

/// The access to each path. The entry nearest to a file decides.
fn access_to_paths(permissions: &Permissions) -> BTreeMap<String, &'static str> {
    let mut access = BTreeMap::from([
        (":root".to_owned(), "read"),
        (":slash_tmp".to_owned(), "write"),
        (":tmpdir".to_owned(), "write"),
    ]);
    let mut read_only = permissions.read_only_files();
    read_only.extend_from_slice(&permissions.protected.checkouts);
    for path in &read_only {
        access.insert(nearest_plain_folder(path).to_owned(), "read");
    }
    for folder in permissions.writable_folders() {
        access.entry(folder).or_insert("write");
    }
    for path in permissions.hidden_paths() {
        access.insert(literal_pattern(&path), "deny");
    }
    // The ending keeps the key apart from a checkout's, which may be the same folder.
    access.insert(
        format!("{}/**", Place::Work.quoted()),
        access_to_work(permissions),
    );
    access
}

fn access_to_work(permissions: &Permissions) -> &'static str {
    if permissions.may_edit {
        "write"
    } else {
        "read"
    }
}

fn filesystem_setting(access: &BTreeMap<String, &str>, permissions: &Permissions) -> String {
    // A string of JSON is one of TOML too, and always has the quotes that the node escapes for.
    let mut entries: Vec<_> = access
        .iter()
        .map(|(path, access)| format!("{}=\"{access}\"", serde_json::Value::from(path.as_str())))
        .collect();
    // These are the folder that Codex starts in, and those of the user's `--add-dir`.
    let work = access_to_work(permissions);
    entries.push(format!(r#"":workspace_roots"={{"."="{work}"}}"#));
    format!("permissions.{PROFILE}.filesystem={{{}}}", entries.join(","))
}

/// The path itself, or the last folder above it that has no wildcard.
fn nearest_plain_folder(path: &str) -> &str {
    match path.split_once(WILDCARDS) {
        Some((start, _)) => start.rfind('/').map_or(start, |end| &start[..=end]),
        None => path,
    }
}

/// A pattern that matches only this path.
fn literal_pattern(path: &str) -> String {
    let mut pattern = String::new();
    for character in path.chars() {
        if WILDCARDS.contains(&character) {
            pattern.extend(['[', character, ']']);
        } else {
            pattern.push(character);
        }
    }
    pattern
}
