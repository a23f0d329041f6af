//! Headless Chromium, driven through ChromeDriver by plain WebDriver calls.

use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use super::{Background, Workspace, http::Http, wait_until};

/// The key under which WebDriver gives an element's id.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

pub struct Browser {
    session: Http,
    _driver: Background,
}

/// Starts ChromeDriver on a free port, and returns it with that port.
fn start_driver(workspace: &Workspace) -> (Background, u16) {
    const BEFORE_PORT: &str = "started successfully on port ";
    let mut command = Command::new(which::which("chromedriver").expect("chromedriver is on PATH"));
    command
        .arg("--port=0")
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", workspace.home());
    let driver = workspace.spawn("chromedriver.log", command);
    driver.wait_for(BEFORE_PORT);
    let printed = driver.printed();
    let (_, rest) = printed.split_once(BEFORE_PORT).unwrap();
    let port: String = rest.chars().take_while(char::is_ascii_digit).collect();
    (driver, port.parse().unwrap())
}

/// The WebDriver capabilities that ask for headless Chromium with a screen of this width.
fn capabilities(width: u32) -> Value {
    let mut flags = FLAGS.to_vec();
    // Chromium will not start as root with its sandbox on.
    if rustix::process::geteuid().is_root() {
        flags.push("--no-sandbox");
    }
    let screen = json!({"width": width, "height": 900, "touch": false, "mobile": false});
    let options = json!({
        "binary": which::which("chromium").expect("chromium is on PATH"),
        "args": flags,
        "mobileEmulation": {"deviceMetrics": screen},
    });
    let wanted = json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "SEVERE"}});
    json!({"capabilities": {"alwaysMatch": wanted}})
}

impl Browser {
    /// Signs in to the workspace's console, in a window of this width.
    pub fn sign_in(workspace: &Workspace, width: u32) -> Self {
        let (driver, port) = start_driver(workspace);
        let mut session = Http::new(&format!("http://127.0.0.1:{port}/session"), "");
        let created = session.post("", capabilities(width)).json();
        let session_id = created["value"]["sessionId"].as_str().unwrap();
        session.base = format!("{}/{session_id}", session.base);
        let browser = Self {
            session,
            _driver: driver,
        };
        browser.open(workspace.run(&["console"]).trim());
        browser
    }

    pub fn open(&self, url: &str) {
        self.session.post("/url", json!({"url": url})).json();
    }

    pub fn reload(&self) {
        self.session.post("/refresh", json!({})).json();
    }

    /// Sends a command of the DevTools protocol.
    pub fn devtools(&self, command: &str, parameters: Value) {
        self.session
            .post(
                "/goog/cdp/execute",
                json!({"cmd": command, "params": parameters}),
            )
            .json();
    }

    /// Waits until a JavaScript expression is true in the page.
    pub fn wait_until(&self, expression: &str) {
        wait_until(expression, || self.evaluate(expression) == true);
    }

    /// Touches the place where the first button with this label is, and the same place again after
    /// the gap.
    pub fn double_tap(&self, label: &str, gap_ms: u32) {
        let button = format!(
            "[...document.querySelectorAll('button')].find(it => it.innerText === '{label}')"
        );
        self.wait_until(&format!(
            "{button}?.matches(':not([aria-disabled], [aria-busy] *)')"
        ));
        self.evaluate(&format!("{button}.scrollIntoView({{block: 'center'}})"));
        let place = self.evaluate(&format!("{button}.getBoundingClientRect().toJSON()"));
        let [x, y] = ["x", "y"].map(|axis| place[axis].as_f64().unwrap() as i64 + 12);
        let point = json!({"type": "pointerMove", "x": x, "y": y});
        let down = json!({"type": "pointerDown", "button": 0});
        let up = json!({"type": "pointerUp", "button": 0});
        let taps = json!([point, down, up, {"type": "pause", "duration": gap_ms}, down, up]);
        self.perform(json!({
            "type": "pointer",
            "id": "finger",
            "parameters": {"pointerType": "touch"},
            "actions": taps,
        }));
    }

    /// Presses a key for each character, wherever the focus is.
    pub fn press_keys(&self, keys: &str, gap_ms: u32) {
        let press = |key: char| {
            let pause = json!({"type": "pause", "duration": gap_ms});
            [
                json!({"type": "keyDown", "value": key}),
                json!({"type": "keyUp", "value": key}),
                pause,
            ]
        };
        let presses: Vec<_> = keys.chars().flat_map(press).collect();
        self.perform(json!({"type": "key", "id": "keyboard", "actions": presses}));
    }

    fn perform(&self, source: Value) {
        self.session
            .post("/actions", json!({"actions": [source]}))
            .json();
    }

    /// The value of a JavaScript expression in the page.
    pub fn evaluate(&self, expression: &str) -> Value {
        let script = json!({"script": format!("return {expression}"), "args": []});
        self.session.post("/execute/sync", script).json()["value"].take()
    }

    /// Waits until the first element that the selector finds shows these words.
    pub fn wait_for(&self, selector: &str, words: &str) {
        let text = format!("document.querySelector({selector:?})?.innerText ?? ''");
        wait_until(&format!("{selector} shows {words:?}"), || {
            self.evaluate(&text).as_str().unwrap().contains(words)
        });
    }

    /// Tries until the element is there and takes the action, since the page may be redrawn at any
    /// moment.
    fn act(&self, xpath: &str, action: &str, body: &Value) {
        wait_until(&format!("{xpath} takes a {action}"), || {
            let found = self
                .session
                .post("/element", json!({"using": "xpath", "value": xpath}));
            if found.status != 200 {
                return false;
            }
            let element = found.json()["value"][ELEMENT].as_str().unwrap().to_owned();
            let path = format!("/element/{element}/{action}");
            self.session.post(&path, body.clone()).status == 200
        });
    }

    /// Clicks the first button or link whose text begins with `label`.
    pub fn click(&self, label: &str) {
        self.act(
            &format!("(//button | //a)[starts-with(normalize-space(), '{label}')]"),
            "click",
            &json!({}),
        );
    }

    pub fn type_into(&self, xpath: &str, text: &str) {
        self.act(xpath, "value", &json!({"text": text}));
    }

    /// Script errors, and whatever the content security policy had to block.
    pub fn errors(&self) -> Value {
        self.session
            .post("/se/log", json!({"type": "browser"}))
            .json()["value"]
            .take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let script = "return location.href + '\\n' + document.body.innerText";
            let body = json!({"script": script, "args": []});
            let request = self.session.bare(Method::POST, "/execute/sync").json(&body);
            let page = self.session.try_send(request);
            eprintln!(
                "--- page\n{:.4000}",
                page.map(|page| page.body).unwrap_or_default()
            );
        }
        let _ = self.session.try_send(self.session.bare(Method::DELETE, ""));
    }
}
