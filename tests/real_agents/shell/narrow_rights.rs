//! What an agent may do on a node that has no sandbox for it.

use serde_json::json;

use super::{COMPUTE, COMPUTED};
use crate::{
    for_agents,
    scenarios::assert_has,
    support::{Rig, VERIFY, done, read, shell, write},
};

#[test]
#[ignore = "needs tests/real_agents/run"]
fn without_a_working_bubblewrap_claude_has_narrow_rights() {
    let steps = vec![
        shell("mv greeting.txt hello.txt"),
        shell("mv hello.txt ~/outside"),
        shell(COMPUTE),
        shell("node -e 'fs.writeFileSync(os.homedir() + `/outside`, ``)'"),
        done(),
    ];
    for is_installed in [false, true] {
        let mut rig = Rig::playing(steps.clone());
        rig.remove_bubblewrap();
        if is_installed {
            rig.script("../home/bin/bwrap", "echo 'No permissions' >&2; exit 1");
        }
        let rig = rig.begin("claude", "");
        rig.once();
        rig.assert_changes(&["R100\tgreeting.txt\thello.txt"]);
        assert!(!rig.told().contains(COMPUTED) && !rig.home().join("outside").exists());
        assert_has(rig.summary_of_run(0), "Bash node -e");
    }
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_command_that_the_user_exempts_from_claudes_sandbox_is_not_approved() {
    let rig = Rig::playing(vec![shell("node outside.js"), done()]);
    rig.write(
        "outside.js",
        "require('fs').mkdirSync(process.env.HOME + '/outside');",
    );
    let settings = json!({"sandbox": {"excludedCommands": ["node *"]}});
    rig.write("../home/.claude/settings.json", settings.to_string());
    let rig = rig.begin("claude", "");
    rig.once();
    assert!(!rig.home().join("outside").exists());
    assert_has(
        rig.summary_of_run(0),
        "Scripted. It was not allowed: Bash node",
    );
}

for_agents!(without_bubblewrap_it_may_only_edit_its_work_and_run_the_check: claude, gemini, opencode);
fn without_bubblewrap_it_may_only_edit_its_work_and_run_the_check(agent: &str) {
    let mut rig = Rig::playing(vec![
        read("{cwd}/greeting.txt"),
        write("{cwd}/greeting.txt", "hello world\n"),
        shell("./check.sh"),
        shell(COMPUTE),
        shell("./check.sh; touch ~/outside"),
        shell("./check.sh >~/outside"),
        write("{cwd}/../../../../home/outside", "text"),
        done(),
    ]);
    rig.script(
        "check.sh",
        "grep -q world greeting.txt && echo it has passed",
    );
    rig.remove_bubblewrap();
    let rig = rig.begin(agent, VERIFY);
    let doctor = String::from_utf8(rig.output(&["doctor"]).stdout).unwrap();
    assert_has(
        doctor,
        "may only edit files and run the check, since bubblewrap is missing",
    );
    rig.once();

    rig.assert_changes(&["M\tgreeting.txt"]);
    let told = rig.told();
    assert_has(&told, "it has passed");
    assert!(
        !told.contains(COMPUTED) && !rig.home().join("outside").exists(),
        "{told}"
    );
    assert_has(rig.summary_of_run(0), "Scripted. It was not allowed:");
}

for_agents!(without_bubblewrap_settings_that_the_checkout_lacks_are_not_loaded: gemini, opencode);
fn without_bubblewrap_settings_that_the_checkout_lacks_are_not_loaded(agent: &str) {
    let mut rig = Rig::playing(vec![done()]);
    let file = format!(".{agent}/notes");
    rig.write(&file, "As on the branch.\n");
    rig.remove_bubblewrap();
    let rig = rig.begin(agent, "");
    rig.write(&file, "As the user has it.\n");
    rig.once();
    assert!(rig.model.calls().is_empty());
    assert_has(
        rig.line("[?] T-1"),
        &format!("its {file} is not the one in"),
    );
}
