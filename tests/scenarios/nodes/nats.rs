//! Fleets of workers on a real NATS server.

use std::{collections::BTreeSet, fs, process::Command, time::Instant};

use data_encoding::BASE64URL_NOPAD;
use futures_util::StreamExt;
use nkeys::KeyPair;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{
    NO_JUDGE, UNTIL_RELEASED, assert_has, column,
    fleet::{Fleet, Kind, succeed},
    node, wait_until,
};

#[test]
#[ignore = "needs nats-server"]
fn workers_announce_their_tags_and_slots_and_are_missed_when_they_go() {
    let mut fleet = Fleet::new(
        Kind::Nats,
        "- [ ] T001 Train node:gpu\n",
        1,
        "",
        "[verify]\ncommand = ['true']\n",
    );
    let _daemon = fleet.daemon();
    wait_until("it is held", || {
        fleet.reason("T001") == "no node has the name or tag `gpu`"
    });
    let worker = fleet.worker("b", &["--slots", "3", "--tag", "gpu"]);
    fleet.wait_for_line("[x] T001");
    assert_eq!(
        column(&fleet.json(&["runs"])["runs"], &["type", "node"]),
        ["work here.b", "check here.b"]
    );
    assert_eq!(
        column(&fleet.json(&["nodes"])["nodes"], &["name", "slots"]),
        ["here.a 1", "here.b 3"]
    );
    assert_has(
        fleet.error(&["worker", &fleet.url(), "--node", "here", "--name", "b"]),
        "is running here already",
    );
    assert!(worker.terminate());
    wait_until("it is missed", || {
        fleet.run(&["nodes"]).contains("Reachable: 1 of 2")
    });
    fleet.cut_off();
    wait_until("the server is missed", || {
        fleet
            .run(&["nodes"])
            .contains("here.a is unreachable: cannot connect")
    });
}

#[test]
#[ignore = "needs nats-server"]
fn a_job_that_waited_in_the_queue_is_gated_again_before_it_starts() {
    let fleet = Fleet::new(Kind::Nats, "", 4, "", "");
    let _daemon = fleet.daemon();
    wait_until("the worker is there", || {
        fleet.json(&["nodes"])["reachable"] == 1
    });
    fleet.workers[0].signal(Signal::STOP);
    fleet.write(
        "tasks.md",
        "- [ ] T001 Old way\n- [ ] T002 Wait\n- [ ] T003 Go\n- [ ] T005 By hand\n",
    );
    wait_until("all are queued", || {
        fleet.read("tasks.md").matches("[~]").count() == 4
    });
    assert_eq!(
        fleet.runs(),
        ["T001 queued", "T002 queued", "T003 queued", "T005 queued"]
    );
    fleet.replace("[~] T005", "[x] T005");
    fleet.replace("Wait\n", "Wait HOLD\n- [x] T004 New way supersedes:T001\n");
    fleet.workers[0].signal(Signal::CONT);
    fleet.wait_for_line("[x] T003");
    fleet.wait_for_line("[-] T001");
    wait_until("the other is held", || {
        fleet.reason("T002").contains("HOLD")
    });
    wait_until("the tick has ended its job", || {
        fleet.run(&["logs"]).contains("T005: it was ticked before")
    });
    assert_eq!(
        (fleet.started(), fleet.line("T005")),
        (vec!["T003".into()], "- [x] T005 By hand".into())
    );
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_ticket_that_is_delivered_again_before_during_or_after_its_run_starts_nothing() {
    let fleet = Fleet::new(Kind::Nats, "", 2, UNTIL_RELEASED, "");
    let client = async_nats::connect(fleet.url()).await.unwrap();
    let mut tickets = client.subscribe("autopilot.here.queue.*").await.unwrap();
    let mut asks = client.subscribe("autopilot.here.ask.*").await.unwrap();
    let _daemon = fleet.daemon();
    client.flush().await.unwrap();
    wait_until("the worker is there", || {
        fleet.json(&["nodes"])["reachable"] == 1
    });
    fleet.workers[0].signal(Signal::STOP);
    fleet.write("tasks.md", "- [ ] T001 Build\n");
    let ticket = tickets.next().await.unwrap();
    let queue = async_nats::jetstream::new(client.clone());
    let repeat = async || {
        queue
            .publish(ticket.subject.clone(), ticket.payload.clone())
            .await
            .unwrap()
            .await
            .unwrap()
    };

    repeat().await;
    fleet.workers[0].signal(Signal::CONT);
    assert_eq!(asks.by_ref().take(2).count().await, 2);
    fleet.wait_for_starts(1);
    repeat().await;
    asks.next().await.unwrap();
    fleet.release();
    fleet.wait_for_line("[x] T001");
    repeat().await;
    asks.next().await.unwrap();
    fleet.append("tasks.md", "- [ ] T002 Comes behind them all\n");
    fleet.wait_for_line("[x] T002");
    assert_eq!(fleet.started(), ["T001", "T002"]);
    assert_eq!(fleet.runs(), ["T001 completed", "T002 completed"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_run_outlives_its_worker_and_the_server() {
    let mut fleet = Fleet::new(Kind::Nats, "- [ ] T001 Build\n", 1, UNTIL_RELEASED, "");
    let _daemon = fleet.daemon();
    fleet.wait_for_starts(1);
    fleet.workers.clear();
    fleet.cut_off();
    wait_until("that is known", || {
        fleet.reason("T001").contains("here.a is unreachable")
    });
    fleet.release();
    fleet.workers.push(fleet.worker("a", &[]));
    fleet.start_nats(&[]);
    fleet.wait_for_line("[x] T001");
    assert_eq!(
        (fleet.runs(), fleet.started().len()),
        (vec!["T001 completed".to_owned()], 1)
    );
}

#[test]
#[ignore = "needs nats-server and openssl"]
fn a_server_that_demands_tls_and_a_password_lets_in_only_those_who_have_them() {
    let mut fleet = Fleet::unstarted(Kind::Nats, "- [ ] T001 Build\n");
    let [certificate, key, secret] = ["cert.pem", "key.pem", "secret"].map(|name| fleet.file(name));
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    succeed(Command::new("openssl").args(request.split(' ')).args([
        "-keyout",
        &key,
        "-out",
        &certificate,
    ]));
    let tls = [
        "--tlsverify",
        "--tlscert",
        &certificate,
        "--tlskey",
        &key,
        "--tlscacert",
        &certificate,
    ];
    fleet.start_nats(&[&tls[..], &["--user", "me", "--pass", "right"]].concat());
    let files =
        format!("tls_ca = '{certificate}'\ntls_cert = '{certificate}'\ntls_key = '{key}'\n");
    fleet.configure(&format!(
        "{NO_JUDGE}{}{}{files}credentials = '{secret}'\n",
        node(1, ""),
        fleet.keys()
    ));

    fs::write(&secret, "me:wrong\n").unwrap();
    assert_has(fleet.once(), "authorization violation");
    fs::write(&secret, "me:right\n").unwrap();
    assert_has(fleet.once(), "here has no workers");
    fleet
        .worker("untrusting", &["--credentials", &secret])
        .wait_for("certificate");
    let options = [
        "--credentials",
        &secret,
        "--tls-ca",
        &certificate,
        "--tls-cert",
        &certificate,
        "--tls-key",
        &key,
    ];
    let worker = fleet.worker("a", &options);
    worker.wait_for("serving as here.a");
    fleet.once();
    assert_eq!(fleet.runs(), ["T001 completed"]);
}

/// Starts a server with these settings, which must turn the `wrong` credentials away and run a job
/// for the `right`.
fn assert_admits_only(settings: &str, right: &str, wrong: &str) {
    let mut fleet = Fleet::unstarted(Kind::Nats, "- [ ] T001 Build\n");
    let [config, secret] = ["nats.conf", "secret"].map(|name| fleet.file(name));
    fs::write(&config, settings).unwrap();
    fleet.start_nats(&["--config", &config]);
    fleet.configure(&format!(
        "{NO_JUDGE}{}{}credentials = '{secret}'\n",
        node(1, ""),
        fleet.keys()
    ));
    fs::write(&secret, wrong).unwrap();
    assert_has(fleet.once(), "authorization violation");
    fs::write(&secret, right).unwrap();
    let worker = fleet.worker("a", &["--credentials", &secret]);
    worker.wait_for("serving as here.a");
    fleet.once();
    assert_eq!(fleet.runs(), ["T001 completed"]);
}

/// The claims about `subject`, signed as NATS wants them.
fn jwt(issuer: &KeyPair, subject: &KeyPair, mut claims: Value) -> String {
    claims["version"] = 2.into();
    let claims =
        json!({"iss": issuer.public_key(), "sub": subject.public_key(), "iat": 1, "nats": claims});
    let parts = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims];
    let signed = parts
        .map(|part| BASE64URL_NOPAD.encode(part.to_string().as_bytes()))
        .join(".");
    format!(
        "{signed}.{}",
        BASE64URL_NOPAD.encode(&issuer.sign(signed.as_bytes()).unwrap())
    )
}

#[test]
#[ignore = "needs nats-server"]
fn a_creds_file_lets_in_the_user_whom_the_operators_account_has_signed() {
    let operator = KeyPair::new_operator();
    let system = KeyPair::new_account();
    let account = KeyPair::new_account();
    let limits = json!({
        "conn": -1,
        "subs": -1,
        "payload": -1,
        "disk_storage": -1,
        "streams": -1,
        "consumer": -1,
    });
    let preload = [(&system, json!({})), (&account, limits)].map(|(account, limits)| {
        format!(
            "{}: '{}'",
            account.public_key(),
            jwt(
                &operator,
                account,
                json!({"type": "account", "limits": limits})
            )
        )
    });
    let settings = format!(
        "operator: '{}'\nsystem_account: {}\nresolver: MEMORY\nresolver_preload: {{\n{}\n}}\n",
        jwt(&operator, &operator, json!({"type": "operator"})),
        system.public_key(),
        preload.join("\n"),
    );
    let creds = |account: &KeyPair| {
        let user = KeyPair::new_user();
        let block =
            |name, text| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n\n");
        let token = jwt(
            account,
            &user,
            json!({"type": "user", "subs": -1, "payload": -1}),
        );
        block("NATS USER JWT", token) + &block("USER NKEY SEED", user.seed().unwrap())
    };
    assert_admits_only(&settings, &creds(&account), &creds(&KeyPair::new_account()));
}

#[test]
#[ignore = "needs nats-server"]
fn an_nkey_seed_or_a_token_lets_in_whoever_holds_it() {
    let user = KeyPair::new_user();
    let settings = format!(
        "authorization {{ users = [{{ nkey: {} }}] }}",
        user.public_key()
    );
    assert_admits_only(
        &settings,
        &user.seed().unwrap(),
        &KeyPair::new_user().seed().unwrap(),
    );
    assert_admits_only("authorization { token: right }", "right\n", "wrong\n");
}

/// `AUTOPILOT_TEST_JOBS` sets the number of jobs.
#[test]
#[ignore = "needs nats-server"]
fn no_job_is_lost_or_run_twice_while_the_server_workers_and_daemon_are_killed() {
    let jobs: usize =
        std::env::var("AUTOPILOT_TEST_JOBS").map_or(200, |jobs| jobs.parse().unwrap());
    let tasks: String = (0..jobs)
        .map(|job| format!("- [ ] T{job:05} Job {job}\n"))
        .collect();
    let mut fleet = Fleet::unstarted(Kind::Nats, &tasks);
    let command = r#"['sh', '-c', 'echo $AUTOPILOT_TASK_ID >>"$HOME/started"']"#;
    let retry = "[retry]\nattempts = 1\n";
    fleet.configure(&format!(
        "{NO_JUDGE}[[node]]\nname = 'here'\ncommand = {command}\n{}{retry}",
        fleet.keys()
    ));
    fleet.start_nats(&[]);
    fleet.workers = (0..20)
        .map(|worker| fleet.worker(&format!("w{worker}"), &[]))
        .collect();
    for worker in &fleet.workers {
        worker.wait_for("serving");
    }
    let began = Instant::now();
    let mut daemon = fleet.daemon();
    for round in 1..=20 {
        fleet.wait_for_starts(jobs * round / 20);
        match round {
            20 => {}
            5 | 13 => {
                drop(daemon);
                daemon = fleet.daemon();
            }
            9 | 17 => {
                fleet.cut_off();
                fleet.start_nats(&[]);
            }
            _ => {
                drop(fleet.workers.remove(round));
                fleet
                    .workers
                    .insert(round, fleet.worker(&format!("w{round}"), &[]));
            }
        }
    }
    wait_until("all are ticked", || {
        fleet.read("tasks.md").matches("[x]").count() == jobs
    });
    println!(
        "{jobs} jobs at {:.1} a second",
        jobs as f64 / began.elapsed().as_secs_f64()
    );
    let started = fleet.started();
    assert_eq!(
        (started.len(), started.iter().collect::<BTreeSet<_>>().len()),
        (jobs, jobs)
    );
}
