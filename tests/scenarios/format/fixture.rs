//! Keeps a workspace and its state as three text files, and sets them up again elsewhere.

use std::{collections::BTreeMap, fs, path::Path};

use regex::Regex;
use rusqlite::Connection;

use crate::support::Workspace;

const DATABASE: &str = "database.sql";
const FILES: &str = "files.toml";
const REPOSITORY: &str = "repository.fast-export";

pub fn database(workspace: &Workspace) -> Connection {
    Connection::open(workspace.state().unwrap().join("autopilot.db")).unwrap()
}

/// The first column of each row.
pub fn texts(database: &Connection, query: &str) -> Vec<String> {
    database
        .prepare(query)
        .unwrap()
        .query_map([], |row| row.get(0))
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

/// Each text that differs from one machine to the next, with what stands for it in a fixture.
fn placeholders(workspace: &Workspace) -> [(String, &'static str); 4] {
    let root = workspace
        .path("")
        .canonicalize()
        .unwrap()
        .display()
        .to_string();
    // The journal spells a path as a list of bytes.
    let bytes = root
        .bytes()
        .map(|byte| byte.to_string())
        .collect::<Vec<_>>()
        .join(",");
    let [home, state] =
        [workspace.home(), workspace.state().unwrap()].map(|folder| folder.display().to_string());
    [
        (root, "<workspace>"),
        (bytes, "<workspace bytes>"),
        (home, "<home>"),
        (state, "<state>"),
    ]
}

/// Writes the workspace and its state into the folder `fixture`.
pub fn save(workspace: &Workspace, fixture: &Path) {
    let dispatcher = texts(
        &database(workspace),
        "SELECT value ->> '$' FROM settings WHERE name = 'dispatcher'",
    );
    let write = |name, text: String| {
        let text = placeholders(workspace)
            .iter()
            .fold(text, |text, (real, mark)| text.replace(real, mark));
        assert!(
            !text.contains(workspace.home().parent().unwrap().to_str().unwrap()),
            "{name} names this machine"
        );
        fs::write(
            fixture.join(name),
            text.replace(&dispatcher[0], "host-3fa29c"),
        )
        .unwrap();
    };
    fs::create_dir_all(fixture).unwrap();
    write(DATABASE, dump(&database(workspace)));
    write(FILES, toml::to_string(&files(workspace)).unwrap());
    write(REPOSITORY, workspace.git(&["fast-export", "--all"]));
}

/// Sets up a new workspace from the files that [`save`] wrote.
pub fn load(fixture: &Path) -> Workspace {
    let workspace = Workspace::new("", "");
    // This names the state folder.
    workspace.run(&["runs"]);
    let state = workspace.state().unwrap();
    let placeholders = placeholders(&workspace);
    fs::remove_dir_all(&state).unwrap();
    let read = |name| {
        let text = fs::read_to_string(fixture.join(name)).unwrap();
        placeholders
            .iter()
            .fold(text, |text, (real, mark)| text.replace(mark, real))
    };

    workspace.git(&["init"]);
    let mut import = workspace.git_command(&["fast-import", "--quiet"]);
    assert!(
        import
            .stdin(fs::File::open(fixture.join(REPOSITORY)).unwrap())
            .status()
            .unwrap()
            .success()
    );
    workspace.git(&["reset", "--hard"]);
    for (name, text) in toml::from_str::<BTreeMap<String, String>>(&read(FILES)).unwrap() {
        let path = name
            .strip_prefix("state/")
            .map_or_else(|| Path::new("..").join(&name), |name| state.join(name));
        workspace.write(path.to_str().unwrap(), text);
    }
    workspace.script("../home/bin/ssh", "exec sh");
    database(&workspace).execute_batch(&read(DATABASE)).unwrap();
    workspace
}

/// The user's files, the stand-in programs, and what the state folder holds besides the database.
fn files(workspace: &Workspace) -> BTreeMap<String, String> {
    let wanted =
        Regex::new(r"^(work/(tasks|config|decision-log)|home/\w+\.sh|state/(runs/r\d|recovery))")
            .unwrap();
    // These are long, and only the run itself reads them.
    let spare = Regex::new(r"/(prompt|worktree\.sh)$").unwrap();
    let mut files = BTreeMap::new();
    for (top, folder) in [
        ("work", workspace.path("")),
        ("home", workspace.home()),
        ("state", workspace.state().unwrap()),
    ] {
        for file in walkdir::WalkDir::new(&folder)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            let name = format!(
                "{top}/{}",
                file.path().strip_prefix(&folder).unwrap().display()
            );
            if wanted.is_match(&name) && !spare.is_match(&name) {
                files.insert(name, fs::read_to_string(file.path()).unwrap());
            }
        }
    }
    files
}

/// Triggers come after the rows, which would set them off.
fn dump(database: &Connection) -> String {
    let version: u32 = database
        .pragma_query_value(None, "user_version", |row| row.get(0))
        .unwrap();
    let mut statements = vec![format!(
        "PRAGMA journal_mode = WAL;\nPRAGMA user_version = {version};\nBEGIN"
    )];
    let declared = "SELECT sql FROM sqlite_schema JOIN pragma_table_list AS list USING (name)
        WHERE list.type != 'shadow' AND name NOT LIKE 'sqlite%' ORDER BY sqlite_schema.rowid";
    statements.extend(texts(database, declared));
    let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage ORDER BY name \
                  LIKE 'sqlite%', rowid";
    for table in texts(database, tables) {
        let cells = texts(
            database,
            &format!("SELECT 'quote(' || name || ')' FROM pragma_table_info('{table}')"),
        );
        let rows = texts(
            database,
            &format!(
                "SELECT '(' || concat_ws(',', {}) || ')' FROM {table}",
                cells.join(",")
            ),
        );
        assert!(!rows.is_empty(), "nothing has used the table {table}");
        statements.push(format!(
            "DELETE FROM {table};\nINSERT INTO {table} VALUES\n{}",
            rows.join(",\n")
        ));
    }
    statements.extend(texts(
        database,
        "SELECT sql FROM sqlite_schema WHERE type != 'table' AND sql IS NOT NULL",
    ));
    statements.join(";\n") + ";\nCOMMIT;\n"
}
