//! A change that git makes to the config, or to a script that it names, waits to be trusted.

use std::fs;

use super::{CONFIG, PROBE};
use crate::{
    dispatch::running::unjudged,
    support::{Workspace, assert_has, wait_until},
};

fn with_a_probe_on_a_branch() -> Workspace {
    let workspace = unjudged("# Tasks\n", 1, "", "").in_git();
    workspace.branch_with(|workspace| workspace.append(CONFIG, PROBE));
    workspace.scan();
    workspace
}

#[test]
fn a_command_that_git_brings_into_the_config_runs_only_once_it_is_trusted() {
    for commands in [
        "switch theirs",
        "switch --detach theirs",
        "merge theirs",
        "merge --no-ff --no-edit theirs",
        "merge --squash theirs; commit -m Squash",
        "rebase theirs",
        "reset --hard theirs",
        "cherry-pick theirs",
        "checkout theirs -- config",
        "checkout theirs -- config; commit -m Take",
        "restore --source theirs config; status",
        "checkout theirs -- config; stash; stash pop",
        "restore --source theirs config; stash; stash pop",
        "pull . theirs; commit --allow-empty -m More",
    ] {
        let workspace = with_a_probe_on_a_branch();
        workspace.gits(commands);
        assert_has(workspace.once(), "[[probe]] changed by git");
        workspace.scan();
        workspace.output(&["doctor"]);
        assert!(!workspace.has_probed(), "{commands}");
        for view in ["status", "inbox"] {
            assert_has(
                workspace.run(&[view]),
                r#"[[probe]] "p": command = ["touch", "../probed"]"#,
            );
        }
        workspace.trust_first();
        workspace.scan();
        assert!(
            workspace.has_probed() && workspace.untrusted().is_empty(),
            "{commands}"
        );
    }
}

#[test]
fn a_script_that_someones_branch_has_changed_runs_only_once_it_is_trusted() {
    let probe =
        "[[probe]]\nname = 'p'\ndescription = 'It is so'\ncommand = ['sh', 'scripts/probe']\n";
    let workspace = unjudged("- [ ] T001 Paint\n", 1, "", probe);
    workspace.write("scripts/probe", "true\n");
    let workspace = workspace.in_git();
    workspace.branch_with(|workspace| workspace.write("scripts/probe", "touch ../probed\n"));
    workspace.scan();
    workspace.gits("switch theirs");
    for command in [
        &["scan"][..],
        &["doctor"],
        &["run", "--once"],
        &["check", "T001"],
    ] {
        workspace.output(command);
        assert!(
            !workspace.has_probed() && workspace.started().is_empty(),
            "{command:?}"
        );
    }
    assert_eq!(workspace.untrusted(), ["script"]);
    workspace.run(&[
        "trust",
        workspace.json(&["inbox"])["changes"][0]["token"]
            .as_str()
            .unwrap(),
    ]);
    workspace.once();
    assert!(workspace.has_probed());

    workspace.write("scripts/probe", "touch ../mine\n");
    workspace.commit("Change it myself");
    workspace.scan();
    assert!(workspace.path("../mine").exists());
}

#[test]
fn a_setup_script_or_setting_from_someones_branch_waits() {
    for (file, kind) in [("scripts/install", "script"), (CONFIG, "config")] {
        let setup = "[worktree]\nsetup = ['sh', 'scripts/install']\n";
        let workspace = unjudged("# Tasks\n", 1, "", setup);
        workspace.write("scripts/install", "true\n");
        let workspace = workspace.in_git();
        workspace.branch_with(|workspace| workspace.append(file, "copy = ['.env']\n"));
        workspace.scan();
        workspace.gits("switch theirs");
        assert_eq!(workspace.untrusted(), [kind]);
    }
}

#[test]
fn a_script_that_is_restored_from_a_branch_onto_main_waits_whatever_is_edited_beside_it() {
    let probe =
        "[[probe]]\nname = 'p'\ndescription = 'It is so'\ncommand = ['sh', 'scripts/probe']\n";
    for (commands, remark) in [
        ("checkout theirs -- scripts", ""),
        ("restore --source theirs scripts", "# A remark\n"),
    ] {
        let workspace = unjudged("# Tasks\n", 1, "", probe);
        workspace.write("scripts/probe", "true\n");
        let workspace = workspace.in_git();
        workspace.branch_with(|workspace| workspace.write("scripts/probe", "touch ../probed\n"));
        workspace.append("scripts/probe", "echo mine\n");
        assert!(workspace.untrusted().is_empty());
        workspace.gits(commands);
        workspace.append("scripts/probe", remark);
        workspace.output(&["scan"]);
        assert_eq!(workspace.untrusted(), ["script"]);
        assert!(!workspace.has_probed(), "{commands}");
        workspace.trust_first();
        workspace.append("scripts/probe", "# Another remark\n");
        workspace.scan();
        assert!(workspace.has_probed(), "{commands}");
    }
}

#[test]
fn a_setting_that_is_restored_from_a_branch_waits_whatever_is_edited_beside_it() {
    for afterwards in ["status", "add .", "commit -am Mine", "stash; stash pop"] {
        let workspace = with_a_probe_on_a_branch();
        workspace.gits("restore --source theirs config");
        workspace.append(CONFIG, "# A remark\n");
        workspace.gits(afterwards);
        workspace.scan();
        assert_eq!(workspace.untrusted(), ["config"], "{afterwards}");
        assert!(!workspace.has_probed(), "{afterwards}");
    }
}

#[test]
fn an_edit_that_waited_in_the_stash_counts_but_a_change_that_was_not_trusted_gains_nothing_there() {
    for is_own in [true, false] {
        let script = if is_own {
            ""
        } else {
            "cat ../probe >>config/autopilot.toml"
        };
        let workspace = unjudged("- [ ] T001 One\n", 1, script, "").in_git();
        workspace.write("../probe", PROBE);
        workspace.once();
        workspace.append(CONFIG, if is_own { PROBE } else { "# A remark\n" });
        workspace.gits("stash");
        assert!(workspace.untrusted().is_empty());
        workspace.gits("stash pop");
        workspace.scan();
        assert_eq!(workspace.has_probed(), is_own);
    }
}

#[test]
fn a_setting_that_was_stashed_in_another_work_tree_waits() {
    let workspace = unjudged("# Tasks\n", 1, "", "").in_git();
    workspace.scan();
    workspace.gits("worktree add ../other");
    workspace.append(&format!("../other/{CONFIG}"), PROBE);
    workspace.gits("-C ../other stash");
    workspace.scan();
    workspace.gits("stash pop");
    workspace.scan();
    assert!(!workspace.has_probed());
}

#[test]
fn a_link_that_git_puts_in_place_of_the_config_waits_too() {
    let workspace = unjudged("# Tasks\n", 1, "", "");
    workspace.write("example.toml", workspace.read(CONFIG) + PROBE);
    let workspace = workspace.in_git();
    workspace.branch_with(|workspace| {
        fs::remove_file(workspace.path(CONFIG)).unwrap();
        std::os::unix::fs::symlink("../example.toml", workspace.path(CONFIG)).unwrap();
    });
    workspace.scan();
    workspace.gits("switch theirs");
    workspace.scan();
    assert!(!workspace.has_probed());
    workspace.trust_first();
    workspace.scan();
    assert!(workspace.has_probed());
}

#[test]
fn an_edit_to_the_config_counts_at_once_whatever_git_does_around_it() {
    for afterwards in [
        "status",
        "add .",
        "commit -am Probe",
        "commit -am Probe; pull --rebase",
        "commit -am Probe; pull --no-rebase",
        "pull --rebase --autostash",
        "commit --allow-empty -m Mine; pull --rebase --autostash",
        "stash; pull; stash pop",
        "stash; stash apply; commit -am Probe",
        "stash push config; stash pop",
    ] {
        let workspace = unjudged("# Tasks\n", 1, "", "").in_git().published();
        workspace.scan();
        let laptop = workspace.another_clone();
        laptop.write(CONFIG, format!("# A remark\n{}", laptop.read(CONFIG)));
        laptop.push("Remark");
        workspace.append(CONFIG, PROBE);
        workspace.gits(afterwards);
        workspace.scan();
        assert!(workspace.has_probed(), "{afterwards}");
    }
}

#[test]
fn an_edit_that_is_undone_by_hand_counts_but_one_that_git_undoes_waits() {
    for undoing in [
        None,
        Some("stash"),
        Some("restore config; status"),
        Some("reset --hard"),
    ] {
        let workspace = unjudged("# Tasks\n", 1, "", PROBE).in_git();
        let committed = workspace.read(CONFIG);
        workspace.configure(&committed.replace("probed", "other"));
        workspace.scan();
        undoing.map_or_else(
            || workspace.configure(&committed),
            |commands| workspace.gits(commands),
        );
        workspace.scan();
        assert_eq!(workspace.has_probed(), undoing.is_none(), "{undoing:?}");
    }
}

#[test]
fn an_edit_beside_a_change_by_git_adopts_none_of_it_and_outdates_its_token() {
    let workspace = with_a_probe_on_a_branch();
    workspace.gits("switch theirs");
    workspace.append(CONFIG, "[retry]\nattempts = 2\n");
    let token = workspace.first_token();
    workspace.configure("");
    workspace.scan();
    workspace.gits("restore config");
    workspace.configure(
        &workspace
            .read(CONFIG)
            .replace("name = 'p'", "name = 'renamed'"),
    );
    workspace.commit("Rename");
    assert_has(
        workspace.error(&["trust", &token]),
        "may have changed since you looked",
    );
    workspace.scan();
    assert!(!workspace.has_probed());
    workspace.gits("switch main");
    assert!(workspace.untrusted().is_empty());
}

#[test]
fn a_daemon_keeps_the_trusted_config_through_a_sync_and_a_restart_but_takes_harmless_settings() {
    let mini = unjudged(
        "# Tasks\n",
        1,
        "",
        "[git]\nsync = true\nfetch_every = '1s'\n",
    )
    .in_git()
    .published();
    let daemon = mini.daemon();
    let laptop = mini.another_clone();
    laptop.configure(&laptop.read(CONFIG).replace("slots = 1", "slots = 3"));
    laptop.push("More slots");
    wait_until("it has three slots", || {
        mini.json(&["status"])["nodes"][0]["slots"] == 3
    });
    laptop.append(CONFIG, PROBE);
    laptop.push("Probe");
    daemon.wait_for("changed by git");
    assert!(daemon.terminate());

    let _daemon = mini.daemon();
    mini.run(&["add", "T001 One"]);
    mini.wait_for_line("[x] T001");
    assert!(!mini.has_probed());
    mini.trust_first();
    wait_until("the probe has run", || mini.has_probed());
}

#[test]
fn a_config_that_a_worker_writes_in_the_checkout_waits_and_a_later_edit_does_not() {
    let workspace = unjudged(
        "- [ ] T001 One\n",
        1,
        "cat ../probe >>config/autopilot.toml",
        "",
    );
    let trusted = workspace.read(CONFIG);
    workspace.write("../probe", PROBE);
    assert_has(
        workspace.once(),
        "changed while a job worked in this folder",
    );
    workspace.scan();
    assert!(!workspace.has_probed());
    workspace.configure(&trusted);
    workspace.scan();
    workspace.append(CONFIG, PROBE);
    workspace.scan();
    assert!(workspace.has_probed());
}

#[test]
fn the_config_that_the_first_release_used_is_the_trusted_one() {
    let workspace = with_a_probe_on_a_branch();
    workspace.once();
    let database =
        rusqlite::Connection::open(workspace.state().unwrap().join("autopilot.db")).unwrap();
    assert_eq!(
        database.execute("DELETE FROM settings WHERE name = 'trusted_configs'", []),
        Ok(1)
    );
    workspace.gits("switch theirs");
    workspace.scan();
    assert!(!workspace.has_probed());
}
