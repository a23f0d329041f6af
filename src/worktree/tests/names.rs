//! The scripts use every name that the protocol declares, and no other.

use std::collections::BTreeSet;

use regex::Regex;

use crate::worktree::{
    protocol::{
        merge_check::{BranchAction, Prefix},
        run_input::{InputFile, PathKind, Variable},
        run_output::Fact,
        transfer::{Command, Field},
        wire_name::WireName,
    },
    scripts::{MERGE_CHECK, RUN_WRAPPER, TRANSFER},
};

fn declared<T: WireName>() -> BTreeSet<&'static str> {
    T::ALL.iter().map(|variant| variant.name()).collect()
}

/// What the first group of each pattern matches anywhere in a script.
fn found<'a>(script: &'a str, patterns: &[&str]) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for pattern in patterns {
        for captures in Regex::new(pattern).unwrap().captures_iter(script) {
            names.insert(captures.get(1).unwrap().as_str());
        }
    }
    names
}

#[test]
fn the_wrapper_reads_exactly_the_declared_variables() {
    let pattern = r"\$\{?(AUTOPILOT_\w+)";
    let mut variables = declared::<Variable>();
    // A node gives these to every run.
    variables.extend(["AUTOPILOT_RUN_DIR", "AUTOPILOT_RUN_ID"]);
    assert_eq!(found(&RUN_WRAPPER, &[pattern]), variables);
    assert_eq!(found(&MERGE_CHECK, &[pattern]), BTreeSet::new());
}

#[test]
fn the_wrapper_reads_exactly_the_declared_input_files() {
    let named = found(&RUN_WRAPPER, &[r"\$run_folder/([\w.-]+)"]);
    let written = found(
        &RUN_WRAPPER,
        &[r#"(?:>"|GIT_TRACE=)\$run_folder/([\w.-]+)"#],
    );
    let mut files = declared::<InputFile>();
    // These come from the worker and its supervisor, or from the sandbox.
    files.extend(["output", "result.json", "stopped", "private"]);
    assert_eq!(&named - &(&written - &declared::<InputFile>()), files);
}

#[test]
fn the_wrapper_knows_exactly_the_declared_kinds_of_path() {
    let pattern = r"(?m)^(\w+)\) \w+=\$\w+\$name\$newline ;;$";
    assert_eq!(found(&RUN_WRAPPER, &[pattern]), declared::<PathKind>());
}

#[test]
fn the_wrapper_writes_exactly_the_declared_facts() {
    let patterns = [
        r"\b(?:write_fact|abort_run) (\w+)",
        // A few lines are built as text: the first one, and those about commits.
        r#"(?:printf '|--format='|commits=")(\w+)="#,
    ];
    let mut written = found(&RUN_WRAPPER, &patterns);
    // The daemon adds this one.
    written.insert(Fact::IsHere.name());
    assert_eq!(written, declared::<Fact>());
}

#[test]
fn the_merge_check_knows_exactly_the_declared_actions() {
    let patterns = [
        r#""\$action" !?= (\w+)"#,
        r#"'- (\w+)'"#,
        r"(?m)^(\w+)\) \w+ ;;$",
    ];
    assert_eq!(found(&MERGE_CHECK, &patterns), declared::<BranchAction>());
}

#[test]
fn the_merge_check_prints_exactly_the_declared_prefixes() {
    let pattern = r#"echo "(\w+) \$"#;
    assert_eq!(found(&MERGE_CHECK, &[pattern]), declared::<Prefix>());
}

#[test]
fn the_transfer_script_knows_exactly_the_declared_commands() {
    let pattern = r#"(?m)^(\w+)\) \w+(?: "\$@")? ;;$"#;
    assert_eq!(found(&TRANSFER, &[pattern]), declared::<Command>());
}

#[test]
fn the_transfer_script_prints_exactly_the_declared_fields() {
    let patterns = [
        r#"(?:echo|print) "(\w+) "#,
        r"\brefuse (\w+)",
        r"(?:sed 's/\^/|grep '\^)(\w+) ",
    ];
    assert_eq!(found(&TRANSFER, &patterns), declared::<Field>());
}
