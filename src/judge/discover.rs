//! Suggests judges for a new config, from the programs and the key variables that the machine has.

/// What shows that a judge can be used.
enum Requirement {
    Program(&'static str),
    Variable(&'static str),
}

/// Best first. A subscription costs nothing more, and a small local model is the likeliest to
/// misjudge.
const CANDIDATES: &[(Requirement, &[&str])] = &[
    (
        Requirement::Program("claude"),
        &[r#"kind = "claude""#, r#"model = "sonnet""#],
    ),
    (Requirement::Program("codex"), &[r#"kind = "codex""#]),
    (
        Requirement::Variable("ANTHROPIC_API_KEY"),
        &[
            r#"kind = "anthropic""#,
            r#"model = "claude-sonnet-5-6""#,
            r#"effort = "low""#,
            "input_price = 2.0",
            "output_price = 10.0",
        ],
    ),
    (
        Requirement::Variable("OPENAI_API_KEY"),
        &[
            r#"kind = "openai""#,
            r#"model = "gpt-6.2-sol""#,
            r#"effort = "low""#,
        ],
    ),
    (
        Requirement::Variable("GEMINI_API_KEY"),
        &[
            r#"kind = "openai""#,
            r#"url = "https://generativelanguage.googleapis.com/v1beta/openai""#,
            r#"model = "gemini-3.8-flash""#,
        ],
    ),
    (
        Requirement::Variable("DEEPSEEK_API_KEY"),
        &[
            r#"kind = "openai""#,
            r#"url = "https://api.deepseek.com""#,
            r#"model = "deepseek-flash""#,
        ],
    ),
    (
        Requirement::Variable("OPENROUTER_API_KEY"),
        &[
            r#"kind = "openai""#,
            r#"url = "https://openrouter.ai/api/v1""#,
            r#"model = "google/gemini-3.8-flash""#,
        ],
    ),
    (
        Requirement::Program("ollama"),
        &[
            r#"kind = "ollama""#,
            r#"model = "qwen3:14b" # or another that you have pulled"#,
        ],
    ),
];

/// A ready `[[judge]]` table, ending in a newline, for each judge that the machine seems to have.
/// The best is first.
pub fn discover(
    has_program: impl Fn(&str) -> bool,
    has_variable: impl Fn(&str) -> bool,
) -> Vec<String> {
    let found = CANDIDATES
        .iter()
        .filter(|(requirement, _)| match requirement {
            Requirement::Program(name) => has_program(name),
            Requirement::Variable(name) => has_variable(name),
        });
    found
        .map(|(_, lines)| format!("[[judge]]\n{}\n", lines.join("\n")))
        .collect()
}
