//! Keeps the manual true where a program can tell.

#![allow(
    clippy::unwrap_used,
    reason = "a test fails by panicking, and so do its helpers"
)]

use std::{fs, path::PathBuf, process::Command};

use autopilot::config::{Config, ConfigText};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

/// The README and each page of the manual.
fn pages() -> Vec<(PathBuf, String)> {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    let manual = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = manual
        .chain([root.join("README.md")])
        .filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn autopilot(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_autopilot"))
        .args(arguments)
        .env_clear()
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Each TOML block, with the name of its page.
fn config_examples() -> Vec<(String, String)> {
    let mut examples = Vec::new();
    for (path, text) in pages() {
        let events: Vec<_> = Parser::new(&text).collect();
        for pair in events.windows(2) {
            if let [
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))),
                Event::Text(code),
            ] = pair
                && **language == *"toml"
            {
                examples.push((path.display().to_string(), code.to_string()));
            }
        }
    }
    assert!(examples.len() > 10);
    examples
}

#[test]
fn every_config_example_loads() {
    for (page, example) in config_examples() {
        let source = ConfigText {
            name: page.into(),
            text: Some(example.clone()),
        };
        if let Err(problem) = Config::parse(source) {
            panic!("{problem}\n{example}");
        }
    }
}

#[test]
fn the_schema_accepts_every_config_example_and_refuses_a_misspelt_key() {
    let mut schemas = boon::Schemas::new();
    let mut compiler = boon::Compiler::new();
    compiler
        .add_resource(
            "config.json",
            serde_json::from_str(&autopilot(&["generate", "schema"])).unwrap(),
        )
        .unwrap();
    let schema = compiler.compile("config.json", &mut schemas).unwrap();
    let check = |text: &str| {
        schemas
            .validate(&toml::from_str(text).unwrap(), schema)
            .map_err(|error| format!("{error:#}"))
    };
    for (page, example) in config_examples() {
        assert_eq!(check(&example), Ok(()), "in {page}:\n{example}");
    }
    assert!(check("[gate]\nsetle = '1s'").is_err() && check("[gate]\nsettle = 1").is_err());
}

#[test]
fn every_link_leads_somewhere_and_the_readme_links_every_page() {
    let pages = pages();
    for (path, text) in &pages {
        for event in Parser::new(text) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
                let file = dest_url.split('#').next().unwrap();
                assert!(
                    file.contains("://") || path.with_file_name(file).exists(),
                    "{}: {file}",
                    path.display()
                );
            }
        }
    }
    let ((_, readme), manual) = pages.split_last().unwrap();
    for (path, _) in manual {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(
            readme.contains(&format!("(docs/{name})")),
            "the README does not link {name}"
        );
    }
}

#[test]
fn every_command_is_in_the_manual_the_man_page_and_the_completions() {
    let (_, manual) = pages()
        .into_iter()
        .find(|(path, _)| path.ends_with("commands.md"))
        .unwrap();
    let help = autopilot(&["help"]);
    let man = autopilot(&["generate", "man"]);
    let completions = autopilot(&["generate", "completions", "zsh"]);
    let commands: Vec<_> = regex::Regex::new(r"(?m)^  ([a-z]+) ")
        .unwrap()
        .captures_iter(&help)
        .map(|found| found[1].to_owned())
        .collect();
    assert!(commands.len() > 20, "{help}");
    for command in commands.iter().filter(|&command| command != "help") {
        assert!(
            manual.contains(&format!("`{command}")),
            "docs/commands.md lacks `{command}`"
        );
        assert!(
            man.contains(&format!(".SS autopilot {command}\n")) && completions.contains(command),
            "{command}"
        );
    }
    assert!(man.contains(r"\-\-no\-judge") && completions.contains("--no-judge"));
}
