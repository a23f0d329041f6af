//! The main path: a job, its check, a conflict, a review and a cancel.

use crate::{
    for_agents,
    scenarios::assert_has,
    support::{Rig, VERIFY, done, write},
};

for_agents!(a_job_is_checked_and_waits_on_a_branch: claude, codex);
fn a_job_is_checked_and_waits_on_a_branch(agent: &str) {
    let steps = vec![write("{cwd}/farewell.txt", "goodbye world\n"), done()];
    let rig = Rig::playing(steps);
    rig.script("check.sh", "grep -q world farewell.txt");
    let rig = rig.begin(agent, VERIFY);
    rig.once();
    assert_has(rig.line("T-1"), "[?]");
    let farewell = rig.git(&["show", &format!("{}:farewell.txt", rig.branch())]);
    assert_eq!(farewell, "goodbye world\n");
    rig.run(&["merge", "T-1"]);
    assert_eq!(rig.read("farewell.txt"), "goodbye world\n");
}
