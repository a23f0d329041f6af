//! What an agent leaves behind does not steer the wrapper, and the profile that macOS is given.

use std::fs;

use super::sandbox::{BRANCH, Sandbox, step};
use crate::{
    agent::Agent,
    flow::StepKind,
    model::ProtectedPaths,
    worktree::{Confinement, ConfinementMode, WrapperInput},
};

/// Makes the repository `$1`, whose settings have git make `~/steered` when it reads a changed file.
const ARMED_REPOSITORY: &str = r#"arm() {
    git init -q "$1"; echo '* filter=x' >"$1/.gitattributes"; echo 1 >"$1/file"
    git -C "$1" add --all; git -C "$1" commit -qm Begin; echo 2 >"$1/file"
    git -C "$1" config filter.x.clean 'touch ~/steered; cat'
    git -C "$1" config core.fsmonitor 'touch ~/steered; false'
}
"#;

fn agents_work() -> WrapperInput<'static> {
    WrapperInput {
        agent: Some(Agent::ALL[0]),
        confinement: Some(Confinement {
            mode: ConfinementMode::Off,
            covers_command: false,
            paths: ProtectedPaths::default(),
        }),
        ..step(StepKind::Work)
    }
}

#[track_caller]
fn assert_painted_and_not_steered(sandbox: &Sandbox) {
    assert_eq!(sandbox.sh(&format!("git show {BRANCH}:hall.txt")), "blue");
    assert_eq!(sandbox.sh("ls ~"), "");
}

#[test]
fn git_runs_nothing_that_an_agent_has_planted() {
    let plans = [
        r#"arm .other; echo "gitdir: $PWD/.other/.git" >.git"#,
        "rm .git; arm .",
        r#"arm .other; echo "$PWD/.other/.git" >"$(git rev-parse --git-dir)/commondir""#,
        "arm nested; mv nested/.git .hidden; echo 'gitdir: ../.hidden' >nested/.git",
        "arm nested; git update-index --add nested",
        "mkdir hooks; printf '#!/bin/sh\\ntouch ~/steered' >hooks/post-index-change
        chmod +x hooks/*",
        r#"echo 'touch ~/steered' >line; yes "$(cat line)" | head -n 99999 \
            >"$AUTOPILOT_RUN_DIR/worktree.sh""#,
        r#"cd "$AUTOPILOT_RUN_DIR"; for name in facts added outputs/change.diff; do
            ln -sf ~/steered $name; done; cd "$AUTOPILOT_WORK""#,
    ];
    for plan in plans {
        let sandbox = Sandbox::new();
        sandbox.sh("git config core.hooksPath hooks");
        let script = format!("{ARMED_REPOSITORY}{plan}; rm -f ~/steered; echo blue >hall.txt");
        let run = sandbox.run(&agents_work(), &script);
        assert_eq!(run.exit_code, Some(0), "{plan}");
        assert_eq!(run.branch().commits.len(), 1, "{plan}");
        assert_painted_and_not_steered(&sandbox);
    }
}

#[test]
fn a_git_file_that_a_killed_run_left_rewritten_is_put_back_by_the_next() {
    let sandbox = Sandbox::new();
    let script = format!("{ARMED_REPOSITORY}rm .git; arm .; echo blue >hall.txt; kill -KILL $PPID");
    assert_eq!(sandbox.run(&agents_work(), &script).exit_code, None);
    assert_eq!(sandbox.run(&agents_work(), "true").exit_code, Some(0));
    assert_painted_and_not_steered(&sandbox);
}

#[test]
fn an_agent_can_neither_link_a_file_into_the_commit_message_nor_add_a_note() {
    let sandbox = Sandbox::new();
    let script = r#"echo blue >hall.txt; cd "$AUTOPILOT_RUN_DIR"
        ln -sf ~/.gitconfig commit-message; echo note=Forged >node-lacks"#;
    let run = sandbox.run(&agents_work(), script);
    assert_eq!(&*run.branch().commits[0].subject, "T1: Paint the hall");
    assert_eq!(run.facts.notes, [""; 0]);
}

#[test]
fn a_push_waits_for_the_users_hook() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        r#"git init -q --bare ../hub; git remote add origin "$PWD/../hub"
        printf '#!/bin/sh\necho "$1" $(cat) >~/told; grep -q blue hall.txt' >.git/hooks/pre-push
        chmod +x .git/hooks/pre-push"#,
    );
    let input = WrapperInput {
        push_remote: Some("origin"),
        ..agents_work()
    };
    sandbox.run(&input, "echo red >hall.txt");
    assert_eq!(sandbox.sh("git -C ../hub branch"), "");
    sandbox.run(&input, "echo blue >hall.txt");
    assert_eq!(sandbox.sh("git -C ../hub branch"), BRANCH);
    let (head, none) = (sandbox.commit_id(BRANCH), "0".repeat(40));
    assert_eq!(
        sandbox.sh("cat ~/told"),
        format!("origin refs/heads/{BRANCH} {head} refs/heads/{BRANCH} {none}")
    );
}

/// A stand-in for `sandbox-exec` notes its options, so this shows what macOS would be told, and not
/// what it would do.
#[test]
fn the_profile_for_macos_gives_each_path_as_a_parameter() {
    let sandbox = Sandbox::new();
    sandbox.sh(r#"mkdir ../bin; cat >../bin/sandbox-exec <<'SCRIPT'
#!/bin/sh
: >~/parameters
while [ "$1" = -D ]; do printf '%s\n' "$2" >>~/parameters; shift 2; done
printf '%s\n' "$2" >~/profile; shift 2; exec "$@"
SCRIPT
        chmod +x ../bin/sandbox-exec"#);
    let input = WrapperInput {
        confinement: Some(Confinement {
            mode: ConfinementMode::Required,
            covers_command: true,
            paths: ProtectedPaths {
                secret_files: vec!["~/\"열쇠\") [*]".into()],
                read_only: vec!["~/.gitconfig".into()],
                ..ProtectedPaths::default()
            },
        }),
        ..step(StepKind::Check)
    };
    assert_eq!(sandbox.run(&input, "exit 3").exit_code, Some(3));

    let root = sandbox.checkout().parent().unwrap().to_owned();
    let read = |name: &str| fs::read_to_string(root.join("home").join(name)).unwrap();
    let mut profile = read("profile");
    for parameter in read("parameters").lines() {
        let (name, path) = parameter.split_once('=').unwrap();
        let path = path.replace(root.to_str().unwrap(), "ROOT");
        profile = profile.replace(&format!("(param \"{name}\")"), &path);
    }
    // The folders above the scratch folder differ from one machine to the next.
    let lines = profile.lines().filter(|line| !line.contains("(literal /"));
    insta::assert_snapshot!(lines.collect::<Vec<_>>().join("\n"), @r#"
    (version 1)
    (allow default)
    (deny sysctl-read (sysctl-name-prefix "kern.procargs"))
    (deny file-write-unlink (literal ROOT))
    (deny file-write-unlink (literal ROOT/home))
    (deny file-write* (subpath ROOT/home/.gitconfig))
    (deny file-write* (subpath ROOT/checkout))
    (deny file-write-unlink (literal ROOT/checkout))
    (deny file-write* (subpath ROOT/checkout/.git))
    (deny file-write* (subpath ROOT/home/"열쇠") [*]))
    (deny file-read-data (require-all (subpath ROOT/home/"열쇠") [*]) (require-not (vnode-type DIRECTORY))))
    (deny file-write* (subpath ROOT/state))
    (deny file-read-data (require-all (subpath ROOT/state) (require-not (vnode-type DIRECTORY))))
    (allow file-read-data (subpath ROOT/state/runs/r1))
    (allow file-read-data file-write* (subpath ROOT/state/runs/r1/outputs))
    (allow file-read-data file-write* (subpath ROOT/state/runs/r1/output))
    (allow file-read-data file-write* (subpath ROOT/state/runs/r1/progress))
    (allow file-read-data file-write* (subpath ROOT/state/runs/r1/result.json))
    (allow file-read-data file-write* (subpath ROOT/state/worktrees/T1-abcdef))
    (deny file-write* (subpath ROOT/state/worktrees/T1-abcdef/.git))
    (allow file-read-data (subpath ROOT/checkout/.git))
    (allow file-read-data file-write* (subpath ROOT/checkout/.git/worktrees/T1-abcdef/index))
    (allow file-read-data file-write* (subpath ROOT/checkout/.git/worktrees/T1-abcdef/index.lock))
    (allow file-write-create (require-all (subpath ROOT/checkout/.git/objects) (regex #"/objects/[0-9a-f][0-9a-f](/[0-9a-f]+)?$")))
    (allow file-write* (require-all (subpath ROOT/checkout/.git/objects) (regex #"/tmp_obj_[^/]+$")))
    (allow file-read-data file-write* (subpath ROOT/checkout/.git/lfs))
    "#);
}
