//! No two files of one folder import each other, directly or through others.
//!
//! A subfolder counts as one file of its parent. A folder's `mod.rs` is left out, since it both
//! declares its files and holds the types that they share.

#![allow(
    clippy::unwrap_used,
    reason = "a test fails by panicking, and so do its helpers"
)]

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    sync::LazyLock,
};

use regex::Regex;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"\bas \w+|\w+|[{},]"));
static INLINE_TESTS: LazyLock<Regex> =
    LazyLock::new(|| ascii_regex(r"#\[cfg\(test\)\]\s*mod \w+ \{"));
static COMMENT_OR_VISIBILITY: LazyLock<Regex> =
    LazyLock::new(|| ascii_regex(r"(?u://.*|pub\(in [^)]*\))"));
static PATH: LazyLock<Regex> =
    LazyLock::new(|| ascii_regex(r"\buse ([\w\s:{},*]+);|\b((?:crate|super)(?:::\w+)+)"));

/// Word boundaries in all of Unicode would make the search many times slower.
fn ascii_regex(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).unwrap()
}

/// A path from the crate's root, such as `["plan", "launch", "Reservation"]`.
type ItemPath = Vec<String>;

/// For each module, the paths that it names.
type Imports = BTreeMap<ItemPath, Vec<ItemPath>>;

/// Spells out a `use` tree: `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn flatten(tree: &str) -> Vec<ItemPath> {
    let mut paths = Vec::new();
    let mut path = ItemPath::new();
    let mut lengths_at_braces = Vec::new();
    let mut has_new_name = false;
    for token in TOKEN
        .find_iter(tree)
        .map(|found| found.as_str())
        .chain([","])
    {
        match token {
            "{" => lengths_at_braces.push(path.len()),
            "," | "}" => {
                if has_new_name {
                    paths.push(path.clone());
                }
                has_new_name = false;
                path.truncate(lengths_at_braces.last().copied().unwrap_or(0));
                if token == "}" {
                    lengths_at_braces.pop();
                }
            }
            alias if alias.starts_with("as ") => {}
            name => {
                path.push(name.to_owned());
                has_new_name = true;
            }
        }
    }
    paths
}

/// Makes a path that is written in `module` begin at the crate's root.
fn from_root(module: &[String], written: ItemPath) -> ItemPath {
    let mut path = module.to_vec();
    for name in written {
        match name.as_str() {
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" => {}
            _ => path.push(name),
        }
    }
    path
}

fn paths_in(module: &[String], source: &str) -> Vec<ItemPath> {
    let without_tests = INLINE_TESTS.split(source).next().unwrap();
    let code = COMMENT_OR_VISIBILITY.replace_all(without_tests, "");
    PATH.captures_iter(&code)
        .flat_map(|found| flatten(found.get(1).or(found.get(2)).unwrap().as_str()))
        .map(|written| from_root(module, written))
        .collect()
}

fn read_imports(src: &Path) -> Imports {
    let mut imports = Imports::new();
    for file in walkdir::WalkDir::new(src).into_iter().flatten() {
        let name = file.path().strip_prefix(src).unwrap().to_str().unwrap();
        if file.file_type().is_dir() {
            // A folder has no `mod.rs` if its parent declares its files.
            let module = name.split('/').map(String::from).collect();
            imports.entry(module).or_default();
        }
        let Some(name) = name.strip_suffix(".rs") else {
            continue;
        };
        let parts = name.split('/').filter(|&part| part != "mod");
        let module: ItemPath = parts.map(String::from).collect();
        if !module
            .iter()
            .any(|part| part == "tests" || part == "simulation")
        {
            let source = fs::read_to_string(file.path()).unwrap();
            imports.insert(module.clone(), paths_in(&module, &source));
        }
    }
    imports
}

/// The file of `folder` that a path leads to, also where `mod.rs` passes the name on.
fn file_behind<'a>(
    imports: &'a Imports,
    folder: &[String],
    path: &'a [String],
) -> Option<&'a String> {
    let file_named_by = |path: &'a [String]| {
        let name = path.strip_prefix(folder)?.first()?;
        imports.contains_key(&path[..=folder.len()]).then_some(name)
    };
    let name = path.strip_prefix(folder)?.first()?;
    file_named_by(path).or_else(|| {
        let passed_on = imports
            .get(folder)?
            .iter()
            .find(|import| import.last() == Some(name))?;
        file_named_by(passed_on)
    })
}

/// Each import that lies on a circle, as `folder: file -> file`.
fn imports_on_circles(imports: &Imports) -> Vec<String> {
    let mut edges = BTreeSet::new();
    for (module, paths) in imports {
        for depth in 1..module.len() {
            let folder = &module[..depth];
            let file = &module[depth];
            let others = paths
                .iter()
                .filter_map(|path| file_behind(imports, folder, path));
            edges.extend(
                others
                    .filter(|&other| other != file)
                    .map(|other| (folder, file, other)),
            );
        }
    }
    let leads_back = |&&(folder, from, to): &&(&[String], &String, &String)| {
        let mut reached = BTreeSet::from([to]);
        loop {
            let next = edges.iter().find(|edge| {
                edge.0 == folder && reached.contains(edge.1) && !reached.contains(edge.2)
            });
            match next {
                Some(edge) => reached.insert(edge.2),
                None => return reached.contains(from),
            };
        }
    };
    edges
        .iter()
        .filter(leads_back)
        .map(|(folder, from, to)| format!("{}: {from} -> {to}", folder.join("/")))
        .collect()
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    let src = tempfile::tempdir().unwrap();
    fs::create_dir_all(src.path().join("shop/cart")).unwrap();
    for (file, source) in [
        ("shop/mod.rs", "pub use price::{Price, Tax as Duty};"),
        ("shop/price.rs", "use crate::shop::{cart::Line, Shared};"),
        ("shop/cart/mod.rs", "fn total() { super::order::place() }"),
        ("shop/order.rs", "use super::{Price, stock::{self, Item}};"),
        ("shop/stock.rs", "// use super::order;"),
    ] {
        fs::write(src.path().join(file), source).unwrap();
    }
    assert_eq!(
        imports_on_circles(&read_imports(src.path())),
        [
            "shop: cart -> order",
            "shop: order -> price",
            "shop: price -> cart"
        ]
    );
}

#[test]
fn the_files_of_a_folder_form_no_circle() {
    let circles = imports_on_circles(&read_imports(Path::new("src")));
    assert!(circles.is_empty(), "\n{}", circles.join("\n"));
}
