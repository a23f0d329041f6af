//! Marks text in a prompt as a Markdown quotation, so that it is not taken for an instruction.

pub(super) fn quoted(text: &str) -> String {
    text.lines()
        .map(|line| format!("> {line}"))
        .collect::<Vec<_>>()
        .join("\n")
}
