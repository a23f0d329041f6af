//! Reads the server, the owner and the name of a repository from a git remote's address.

use std::{path::Path, time::Duration};

use url::Url;

use crate::process;

const SSH_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct Address {
    pub host: String,
    pub owner: String,
    pub name: String,
    is_ssh: bool,
}

impl Address {
    /// Takes a URL, or git's short form `user@host:owner/name`.
    pub fn parse(remote_url: &str) -> Option<Self> {
        let url = if remote_url.contains("://") {
            Url::parse(remote_url).ok()?
        } else {
            let (host, path) = remote_url.split_once(':')?;
            Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/'))).ok()?
        };
        let host = url.host_str()?;
        let (owner, name) = url.path().trim_matches('/').split_once('/')?;
        let name = name.strip_suffix(".git").unwrap_or(name);
        let is_valid = [host, owner, name].into_iter().all(is_plain) && !host.starts_with('-');
        is_valid.then(|| Self {
            host: host.into(),
            owner: owner.into(),
            name: name.into(),
            is_ssh: url.scheme().contains("ssh"),
        })
    }

    /// People with two accounts give the server another name in ssh's config, which `gh` would not
    /// know. `ssh -G` prints that config, and connects to nothing.
    pub async fn without_ssh_alias(mut self) -> Self {
        if !self.is_ssh || self.host == "github.com" {
            return self;
        }
        let mut command = process::command("ssh", Path::new("/"));
        command.args(["-G", &self.host]);
        let Ok(output) = process::run(command, &[], SSH_TIMEOUT).await else {
            return self;
        };
        let settings = String::from_utf8_lossy(&output.stdout);
        let mut lines = settings.lines();
        match lines.find_map(|line| line.strip_prefix("hostname ")) {
            Some("ssh.github.com") => self.host = "github.com".into(),
            Some(host) => self.host = host.into(),
            None => {}
        }
        self
    }
}

fn is_plain(word: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    !word.is_empty() && word.chars().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn each_form_of_a_remote_names_the_same_repository() {
        for url in [
            "https://github.com/acme/shop",
            "https://me:secret@github.com/acme/shop.git/",
            "git@github.com:acme/shop.git",
            "github.com:/acme/shop",
            "ssh://git@github.com:22/acme/shop.git",
        ] {
            let Address {
                host, owner, name, ..
            } = Address::parse(url).unwrap();
            assert_eq!([host, owner, name], ["github.com", "acme", "shop"], "{url}");
        }
    }

    #[test]
    fn a_path_or_a_deeper_address_names_none() {
        for url in [
            "../hub",
            "/srv/git:old/shop",
            "file:///acme/shop",
            "https://example.com/group/acme/shop",
            "git@example.com:shop.git",
            "git@example.com:{owner}/shop",
        ] {
            assert!(Address::parse(url).is_none(), "{url}");
        }
    }
}
