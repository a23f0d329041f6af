//! Tests that state follows a workspace through moves, and never goes to a copy.

use std::process::Command;

use super::*;

/// A folder with a workspace named `shop`, which has been used and marked.
struct Disk {
    scratch: tempfile::TempDir,
    first_state: PathBuf,
}

impl Disk {
    fn new() -> Self {
        let mut disk = Self {
            scratch: tempfile::tempdir().unwrap(),
            first_state: PathBuf::new(),
        };
        disk.shell("mkdir -p code/shop elsewhere");
        disk.first_state = disk.use_workspace("code/shop");
        disk
    }

    fn shell(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.scratch);
        assert!(shell.status().unwrap().success());
    }

    fn locate_state(&self, name: &str) -> Paths {
        let top = self.scratch.path().canonicalize().unwrap();
        let state = top.join("state").join(name.replace('/', "-"));
        locate(Paths {
            root: top.join(name),
            config: PathBuf::new(),
            state,
        })
        .unwrap()
    }

    fn use_workspace(&self, name: &str) -> PathBuf {
        let paths = self.locate_state(name);
        leave_mark(&paths);
        paths.state
    }
}

#[test]
fn state_of_the_first_release_is_found_under_a_name_that_is_no_longer_given() {
    let disk = Disk::new();
    disk.shell("mkdir '[work] shop'");
    let top = disk.scratch.path().canonicalize().unwrap();
    let paths = Paths {
        root: PathBuf::new(),
        config: PathBuf::new(),
        state: top.join("state/any"),
    };
    let paths = || paths.moved_to(&top.join("[work] shop"));
    let earlier = paths().state_of_first_release();
    assert_ne!(earlier, paths().state);
    std::fs::create_dir(&earlier).unwrap();
    for _ in 0..2 {
        assert_eq!(locate(paths()).unwrap().state, earlier);
    }
}

#[test]
fn state_follows_every_kind_of_move() {
    for (script, moved) in [
        ("mv code/shop code/store", "code/store"),
        ("mv code work", "work/shop"),
        (
            "mv code/shop elsewhere/shop; ln -s ../elsewhere/shop code/shop",
            "elsewhere/shop",
        ),
        (
            "mv code elsewhere/code; ln -s elsewhere/code code",
            "elsewhere/code/shop",
        ),
        (
            "rm -r code/shop/.autopilot-marks; mv code/shop elsewhere/shop",
            "elsewhere/shop",
        ),
        (
            "mkdir code/store; mv code/shop/.autopilot-marks code/store",
            "code/store",
        ),
        // This is what a move to another file system does.
        (
            "cp -R code/shop elsewhere/shop; rm -r code/shop",
            "elsewhere/shop",
        ),
    ] {
        let disk = Disk::new();
        disk.shell(script);
        assert_eq!(disk.use_workspace(moved), disk.first_state, "{script}");
        assert_eq!(disk.use_workspace(moved), disk.first_state, "{script}");
    }
}

#[test]
fn a_copy_or_a_newcomer_gets_its_own_state_even_if_it_is_used_first() {
    for (script, other, original) in [
        ("cp -Rp code/shop code/copy", "code/copy", "code/shop"),
        (
            "cp -Rp code/shop code/copy; mv code/shop elsewhere/shop",
            "code/copy",
            "elsewhere/shop",
        ),
        (
            "cp -Rp code/shop code/copy; rm state/*/mark; mv code/shop code/store",
            "code/copy",
            "code/store",
        ),
        (
            "cp -Rp code/shop code/copy; rm -r code/shop/.autopilot-marks",
            "code/copy",
            "code/shop",
        ),
        (
            "mv code/shop elsewhere/shop; mkdir code/shop",
            "code/shop",
            "elsewhere/shop",
        ),
        (
            "mv code/shop elsewhere/shop; cp -Rp elsewhere/shop code/shop",
            "code/shop",
            "elsewhere/shop",
        ),
    ] {
        let disk = Disk::new();
        disk.shell(script);
        let others_state = disk.use_workspace(other);
        assert_ne!(others_state, disk.first_state, "{script}");
        assert_eq!(disk.use_workspace(original), disk.first_state, "{script}");
        assert_eq!(disk.use_workspace(other), others_state, "{script}");
    }
}

#[test]
fn a_copy_that_has_been_used_keeps_its_own_state_when_the_original_is_deleted() {
    let disk = Disk::new();
    disk.shell("cp -Rp code/shop code/copy");
    let own = disk.use_workspace("code/copy");
    disk.shell("rm -r code/shop; cp -R code/copy elsewhere/copy; rm -r code/copy");
    assert_eq!(disk.use_workspace("elsewhere/copy"), own);
}

#[test]
fn state_with_no_record_of_its_owner_belongs_to_the_path_that_names_it_and_then_follows() {
    let disk = Disk::new();
    disk.shell("mkdir code/old state/code-old");
    let state = disk.locate_state("code/old").state;
    assert!(state.ends_with("state/code-old"));
    disk.use_workspace("code/old");
    disk.shell("mv code/old code/new");
    assert_eq!(disk.locate_state("code/new").state, state);
}

#[test]
fn a_path_moves_with_the_workspace_or_with_their_parent() {
    let disk = Disk::new();
    disk.shell("mkdir -p work/shop/inner work/app code/stayed work/stayed");
    let path = |name| disk.scratch.path().join(name);
    let moved = WorkspaceMove::new(&path("code/shop"), &path("work/shop"));
    assert_eq!(
        moved.new_path(&path("code/shop/inner")),
        Some(path("work/shop/inner"))
    );
    assert_eq!(moved.new_path(&path("code/app")), Some(path("work/app")));
    assert_eq!(moved.new_path(&path("code/stayed")), None);
    assert_eq!(moved.new_path(&path("code/deleted")), None);
}

#[test]
fn a_lock_is_waited_for_if_it_is_let_go_soon() {
    let folder = tempfile::tempdir().unwrap();
    let holder = File::open(folder.path()).unwrap();
    let next = File::open(folder.path()).unwrap();
    holder.lock().unwrap();
    assert!(matches!(
        lock_with_retry(&next),
        Err(TryLockError::WouldBlock)
    ));
    std::thread::spawn(move || {
        std::thread::sleep(LOCK_TIMEOUT / 100);
        drop(holder);
    });
    assert!(lock_with_retry(&next).is_ok());
}
