//! Keeps the layers of `docs/architecture.md` true.

#![allow(
    clippy::unwrap_used,
    reason = "a test fails by panicking, and so do its helpers"
)]

use std::{fs, path::PathBuf};

use regex::Regex;

fn read(path: &str) -> String {
    fs::read_to_string(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The modules in the order in which a text names them.
fn modules(text: &str, pattern: &str) -> Vec<String> {
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}

/// The modules that a part of `lib.rs` declares, in order.
fn declared(text: &str) -> Vec<String> {
    modules(text, r"(?m)^pub mod (\w+);")
}

/// Each of a module's files, without its comments.
fn sources(module: &str) -> Vec<(PathBuf, String)> {
    let src = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src");
    let paths = walkdir::WalkDir::new(src.join(module))
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    let paths = paths
        .chain([src.join(format!("{module}.rs"))])
        .filter(|path| path.is_file() && path.extension().unwrap() == "rs");
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let mut sources = Vec::new();
    for path in paths {
        let text = fs::read_to_string(&path).unwrap();
        sources.push((path, comment.replace_all(&text, "").into_owned()));
    }
    sources
}

/// The first name of every path that begins with `crate::`, also within `crate::{a, b::{c}}`.
fn imports(code: &str) -> Vec<String> {
    let name = |text: &str| {
        text.trim_start()
            .chars()
            .take_while(|c| c.is_alphanumeric() || *c == '_')
            .collect::<String>()
    };
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        names.push(name(path));
        if !path.starts_with('{') {
            continue;
        }
        let mut depth = 0;
        for (offset, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => names.push(name(&path[offset + 1..])),
                _ => {}
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn imports_are_found_however_they_are_written() {
    assert_eq!(
        imports("use crate::{a, b::{c, d}, e::f,};\nlet x = crate::g::h(i, j);"),
        ["a", "b", "e", "g"]
    );
}

#[test]
fn a_module_imports_only_those_listed_before_it() {
    let order = declared(&read("src/lib.rs"));
    for (rank, module) in order.iter().enumerate() {
        let sources = sources(module);
        assert!(!sources.is_empty(), "{module} has no files");
        for (path, code) in sources {
            for import in imports(&code) {
                assert!(
                    order[..=rank].contains(&import),
                    "{} imports `{import}`, which is above it",
                    path.display()
                );
            }
        }
    }
}

#[test]
fn pure_modules_touch_nothing_outside() {
    let pure = declared(read("src/lib.rs").split_once("// Primitives").unwrap().0);
    assert!(pure.contains(&"gate".to_owned()));
    let impure = Regex::new(
        r"\b(async fn|tokio|rusqlite|reqwest|rustix|(fs|env|process|net|thread)::|(Utc|Local|Instant|SystemTime)::now)",
    )
    .unwrap();
    for (path, code) in pure.iter().flat_map(|module| sources(module)) {
        assert_eq!(
            impure.find(&code).map(|found| found.as_str()),
            None,
            "in {}",
            path.display()
        );
    }
}

#[test]
fn the_architecture_page_lists_the_modules_in_their_order() {
    assert_eq!(
        modules(&read("docs/architecture.md"), r"(?m)^\| `(\w+)` \|"),
        declared(&read("src/lib.rs"))
    );
}
