//! Tells whether the gate reads each project's code, and offers that where it does not.

use super::checkup::Checkups;
use crate::session::Session;

pub(super) fn check(session: &Session, all: &mut Checkups) {
    let config = session.config();
    if session.policy().gate.panel.is_none() {
        return;
    }
    let history = session.observer().history();
    for project in config.code_projects() {
        let code = history.source_code(config, &session.paths().root, project);
        let subject = format!("code {project}");
        let subject = subject.trim_end();
        if code.is_none() {
            if config.gate.read_code == Some(true) {
                let cause = if config.git.enabled {
                    "git shows no repository with a commit for it on this machine"
                } else {
                    "`enabled` is false under [git]"
                };
                let message = format!("`read_code` is on, but no code is read, since {cause}");
                all.warning(subject, message);
            }
        } else if config.reads_code(project) {
            all.ok(
                subject,
                "the judge compares each task with the main branch before it starts",
            );
        } else if config.gate.read_code.is_some() {
            all.ok(
                subject,
                "the judge does not read it, since `read_code` is off",
            );
        } else {
            let message = "the judge does not read it, so it misses many finished tasks; \
                `read_code = true` under [gate] sends it excerpts, and `false` ends this offer";
            all.warning(subject, message);
        }
    }
}
