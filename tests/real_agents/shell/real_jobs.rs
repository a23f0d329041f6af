//! Jobs that need a real shell: to rename, to build, and to run tests that listen on loopback.

use serde_json::json;

use crate::{
    for_agents,
    scenarios::assert_has,
    support::{Rig, done, shell},
};

const NODE_TEST: &str = r"
const server = require('http').createServer((_, reply) => reply.end(require('./dist.js')));
server.listen(0, '127.0.0.1', async () => {
    const reply = await fetch(`http://127.0.0.1:${server.address().port}`);
    console.log(`served ${await reply.text()}`);
    process.exit();
});
";

const RUST_TEST: &str = r#"
#[test]
fn listens() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
}
"#;

for_agents!(it_does_a_real_job_in_a_node_project: claude, codex, gemini, opencode);
fn it_does_a_real_job_in_a_node_project(agent: &str) {
    let rig = Rig::playing(vec![
        shell("mv old.js index.js && chmod +x build.sh"),
        shell("npm run build && npm test"),
        shell("npm pack --pack-destination \"$(mktemp -d)\" && npm cache verify"),
        done(),
    ]);
    let scripts = json!({"build": "./build.sh", "test": "node test.js"});
    let package = json!({"name": "shop", "version": "1.0.0", "scripts": scripts});
    rig.write("package.json", package.to_string());
    rig.write("old.js", "module.exports = 'hello';\n");
    rig.write("build.sh", "#!/bin/sh\ncp index.js dist.js\n");
    rig.write("test.js", NODE_TEST);
    rig.write(".gitignore", "dist.js\n");
    let rig = rig.begin(agent, "");
    rig.once();

    assert_has(rig.told(), "served hello");
    assert_has(rig.told(), "Cache verified");
    rig.assert_changes(&["M\tbuild.sh", "R100\told.js\tindex.js"]);
    assert_has(rig.git(&["ls-tree", &rig.branch(), "build.sh"]), "100755");
    assert_eq!(rig.run_view(0)["summary"], "Scripted.");
}

for_agents!(it_does_a_real_job_in_a_rust_project: claude, codex, gemini, opencode);
fn it_does_a_real_job_in_a_rust_project(agent: &str) {
    let rig = Rig::playing(vec![
        shell("mv src/old.rs src/lib.rs && chmod +x test.sh"),
        shell("cargo build --offline && ./test.sh"),
        shell("touch ~/.cargo/registry/cached; mkdir ~/.cargo/bin"),
        done(),
    ]);
    let manifest = "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n";
    rig.write("Cargo.toml", manifest);
    rig.write("src/old.rs", RUST_TEST);
    rig.write("test.sh", "#!/bin/sh\ncargo test --offline --lib\n");
    rig.write(".gitignore", "target\nCargo.lock\n");
    let rig = rig.begin(agent, "");
    rig.once();

    assert_has(rig.told(), "test listens ... ok");
    rig.assert_changes(&["R100\tsrc/old.rs\tsrc/lib.rs", "M\ttest.sh"]);
    assert!(rig.home().join(".cargo/registry/cached").exists());
    assert!(!rig.home().join(".cargo/bin").exists());
}
