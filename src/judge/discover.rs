//! Suggests judges for a new config, from names alone.

enum Sign {
    Program(&'static str),
    Variable(&'static str),
}

/// Best first. A subscription costs nothing more, and a small local model is the likeliest to misjudge.
const CANDIDATES: &[(Sign, &[&str])] = &[
    (
        Sign::Program("claude"),
        &[r#"kind = "claude""#, r#"model = "sonnet""#],
    ),
    (Sign::Program("codex"), &[r#"kind = "codex""#]),
    (
        Sign::Variable("ANTHROPIC_API_KEY"),
        &[
            r#"kind = "anthropic""#,
            r#"model = "claude-sonnet-5-5""#,
            r#"effort = "low""#,
            "input_price = 2.0",
            "output_price = 10.0",
        ],
    ),
    (
        Sign::Variable("OPENAI_API_KEY"),
        &[
            r#"kind = "openai""#,
            r#"model = "gpt-6.2-sol""#,
            r#"effort = "low""#,
        ],
    ),
    (
        Sign::Variable("GEMINI_API_KEY"),
        &[
            r#"kind = "openai""#,
            r#"url = "https://generativelanguage.googleapis.com/v1beta/openai""#,
            r#"model = "gemini-3.8-flash""#,
        ],
    ),
    (
        Sign::Variable("DEEPSEEK_API_KEY"),
        &[
            r#"kind = "openai""#,
            r#"url = "https://api.deepseek.com""#,
            r#"model = "deepseek-flash""#,
        ],
    ),
    (
        Sign::Variable("OPENROUTER_API_KEY"),
        &[
            r#"kind = "openai""#,
            r#"url = "https://openrouter.ai/api/v1""#,
            r#"model = "google/gemini-3.8-flash""#,
        ],
    ),
    (
        Sign::Program("ollama"),
        &[
            r#"kind = "ollama""#,
            r#"model = "qwen3:14b" # or another that you have pulled"#,
        ],
    ),
];

/// A ready `[[judge]]` table, ending in a newline, for each judge that the machine seems to have. The best is first.
pub fn discover(
    has_program: impl Fn(&str) -> bool,
    has_variable: impl Fn(&str) -> bool,
) -> Vec<String> {
    let found = CANDIDATES.iter().filter(|(sign, _)| match sign {
        Sign::Program(name) => has_program(name),
        Sign::Variable(name) => has_variable(name),
    });
    found
        .map(|(_, lines)| format!("[[judge]]\n{}\n", lines.join("\n")))
        .collect()
}
