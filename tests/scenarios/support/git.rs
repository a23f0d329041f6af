//! Real repositories around a scratch workspace.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use super::Workspace;

impl Workspace {
    /// Git, ready to run in the workspace with a cleared environment and a fixed author.
    pub fn git_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .current_dir(self.path(""))
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.home());
        let settings = [
            "user.name=Test",
            "user.email=test@example.com",
            "init.defaultBranch=main",
        ];
        command
            .args(settings.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments);
        command
    }

    /// Runs a git command that must succeed, and gives what it printed.
    pub fn git(&self, arguments: &[&str]) -> String {
        let output = self.git_command(arguments).output().unwrap();
        assert!(
            output.status.success(),
            "git {arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// Makes the workspace a repository, with all its files in a first commit.
    pub fn in_git(self) -> Self {
        self.git(&["init"]);
        self.commit_on("2026-01-05", "Begin");
        self
    }

    /// Pushes the repository to a new bare one beside it, which becomes its upstream.
    pub fn published(self) -> Self {
        self.git(&["init", "--bare", "../hub"]);
        self.git(&[
            "remote",
            "add",
            "origin",
            self.path("../hub").to_str().unwrap(),
        ]);
        self.git(&["push", "-u", "origin", "main"]);
        self
    }

    /// Another workspace, with a home and state of its own, on a clone of this one's upstream.
    pub fn another_clone(&self) -> Self {
        let clone = Self::new("", "");
        fs::remove_file(clone.path("tasks.md")).unwrap();
        clone.git(&["clone", self.path("../hub").to_str().unwrap(), "."]);
        clone
    }

    /// Commits every change, and pushes it on top of what the upstream has.
    pub fn push(&self, message: &str) {
        self.commit(message);
        self.git(&["pull", "--rebase"]);
        self.git(&["push"]);
    }

    /// A file as a [`Self::published`] workspace's upstream has it.
    pub fn upstream(&self, name: &str) -> String {
        self.git(&["-C", "../hub", "show", &format!("main:{name}")])
    }

    /// Commits every change in the workspace, even if there is none.
    pub fn commit(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "--allow-empty", "-m", message]);
    }

    /// Commits at noon on that day, by the local clock.
    pub fn commit_on(&self, day: &str, message: &str) {
        self.git(&["add", "-A"]);
        let dates =
            ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, format!("{day}T12:00:00")));
        let mut commit = self.git_command(&["commit", "-qm", message]);
        assert!(commit.envs(dates).status().unwrap().success());
    }

    /// The token of the first change that waits to be trusted.
    pub fn first_token(&self) -> String {
        self.json(&["inbox"])["changes"][0]["token"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Trusts the first change that waits in the inbox.
    pub fn trust_first(&self) {
        self.run(&["trust", &self.first_token()]);
    }

    /// Writes a shell script that can be run.
    pub fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
}
