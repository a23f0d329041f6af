//! Finds the paths, identifiers and plain words in a task's text.

use std::sync::LazyLock;

use regex::Regex;

/// Words that say nothing of where in the code a task's work is.
const COMMON_WORDS: &str = "the and for with from into that this when then than are not all any \
    per via its use using add create implement write update make set new should must after before \
    each can has have support task tasks todo phase step file files code existing needed etc";
/// Words are compared by this many letters, so that "validate" finds "validation".
const STEM_LETTERS: usize = 6;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[A-Za-z0-9_.@-]+(?:(?:/|::)[A-Za-z0-9_.@\[\]-]*)*").expect("the pattern is valid")
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("`([^`\n]{2,120})`|「([^」\n]{2,40})」").expect("the pattern is valid")
});
static LINK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"https?://[^ )\n]+").expect("the pattern is valid"));
/// A word within an identifier, or a run of one of the scripts that are written without spaces.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("[A-Z]?[a-z]{2,}|[A-Z]{2,}|[ァ-ー]{2,}|[一-龥]{2}|[가-힣]{2,}")
        .expect("the pattern is valid")
});

/// What a task's text names, each in the order of its first mention.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Names {
    /// What may be a file or a folder.
    pub paths: Vec<String>,
    pub identifiers: Vec<String>,
    /// The stems of its words, in lower case.
    pub words: Vec<String>,
    /// The same for its headings and parents.
    pub context_words: Vec<String>,
}

impl Names {
    pub fn of(text: &str, headings: &[String]) -> Self {
        let text = LINK.replace_all(text, " ");
        let mut names = Self {
            words: stems(&text),
            ..Self::default()
        };
        for quoted in QUOTED.captures_iter(&text) {
            if let Some(code) = quoted.get(1) {
                names.add_code(code.as_str());
            } else {
                push_new(&mut names.identifiers, &quoted[2]);
            }
        }
        for token in tokens(&text) {
            if is_path(token) {
                push_new(&mut names.paths, token);
            } else if is_identifier(token) {
                push_new(&mut names.identifiers, last_part(token));
            }
        }
        // A heading such as "gix-pack" or "`routes/admin.py`" often says where its tasks' work is.
        for heading in headings.iter().rev() {
            let places = tokens(heading).filter(|token| is_path(token) || *token == heading);
            for token in places {
                push_new(&mut names.paths, token);
            }
        }
        names.context_words = stems(&LINK.replace_all(&headings.join(" "), " "));
        names
            .context_words
            .retain(|word| !names.words.contains(word));
        names
    }

    /// One word between backticks is a name, however plain it looks.
    fn add_code(&mut self, code: &str) {
        let code = code.trim_end_matches("()");
        if code.contains(char::is_whitespace) {
            return;
        }
        if is_path(code) {
            push_new(&mut self.paths, code);
        } else if code.len() > 2 {
            push_new(&mut self.identifiers, last_part(code));
        }
    }
}

/// The distinct stems of the words in a text or a path.
pub(super) fn stems(text: &str) -> Vec<String> {
    let mut stems = Vec::new();
    for word in WORD.find_iter(text) {
        let word = word.as_str().to_lowercase();
        if COMMON_WORDS.split(' ').any(|common| common == word) {
            continue;
        }
        // A Korean word ends in a particle.
        let is_korean = word.starts_with(|c| ('가'..='힣').contains(&c));
        let letters = if is_korean { 2 } else { STEM_LETTERS };
        let singular = word.strip_suffix('s').unwrap_or(&word);
        let stem: String = singular.chars().take(letters).collect();
        if stem.len() > 2 {
            push_new(&mut stems, &stem);
        }
    }
    stems
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    TOKEN
        .find_iter(text)
        .map(|token| token.as_str().trim_end_matches(['.', '-']))
}

fn is_path(token: &str) -> bool {
    let has_extension = token.rsplit_once('.').is_some_and(|(_, extension)| {
        (1..=7).contains(&extension.len())
            && extension.starts_with(|c: char| c.is_ascii_lowercase())
            && !extension.contains(|c: char| c.is_ascii_uppercase() || c == '_')
    });
    token.len() > 3 && (has_extension || token.contains('/'))
}

/// Whether a word is written as only code is: `camelCase`, `snake_case` or `a::b`.
fn is_identifier(token: &str) -> bool {
    let mut pairs = token.as_bytes().windows(2);
    let has_inner_capital =
        pairs.any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let has_inner_underscore = token.trim_matches('_').contains('_');
    token.len() > 3 && (has_inner_capital || has_inner_underscore || token.contains("::"))
}

/// A definition has only the last part of a name such as `Cart.total` or `cart::total`.
fn last_part(name: &str) -> &str {
    let mut parts = name.rsplit(['.', ':']);
    parts.find(|part| part.len() > 2).unwrap_or(name)
}

fn push_new(list: &mut Vec<String>, item: &str) {
    if !list.iter().any(|known| known == item) {
        list.push(item.to_owned());
    }
}
