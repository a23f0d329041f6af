//! `[files]`: which files are read, and how.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

use crate::{
    config::values,
    markdown::Syntax,
    model::{Status, text::composed},
};

/// `[files]`: what is read, and how.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Files {
    #[serde(deserialize_with = "values::paths")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub tasks: Vec<String>,
    #[serde(deserialize_with = "values::paths")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub archives: Vec<String>,
    #[serde(deserialize_with = "values::paths")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub decisions: Vec<String>,
    #[serde(deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    sections: Vec<String>,
    #[serde(deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    skip_sections: Vec<String>,
    #[serde(deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    hold_words: Vec<String>,
    #[schemars(with = "BTreeMap<String, String>")]
    markers: BTreeMap<char, Status>,
    #[schemars(with = "BTreeMap<String, String>")]
    statuses: BTreeMap<String, Status>,
    #[serde(deserialize_with = "tag")]
    only_tag: Option<String>,
}

impl Default for Files {
    fn default() -> Self {
        let Syntax {
            hold_words,
            markers,
            statuses,
            only_tag,
            sections,
            skip_sections,
        } = Syntax::default();
        Self {
            tasks: vec!["tasks.md".into()],
            archives: vec!["done.md".into()],
            decisions: vec!["decision-log".into()],
            sections,
            skip_sections,
            hold_words,
            markers,
            statuses,
            only_tag,
        }
    }
}

impl Files {
    /// The settings that the Markdown parser needs, with their words normalised as its text is.
    pub fn syntax(&self) -> Syntax {
        let normalised = |words: &[String]| {
            words
                .iter()
                .map(|word| composed(word).into_owned())
                .collect()
        };
        Syntax {
            hold_words: normalised(&self.hold_words),
            markers: self.markers.clone(),
            statuses: self.statuses.clone(),
            only_tag: self.only_tag.clone(),
            sections: normalised(&self.sections),
            skip_sections: normalised(&self.skip_sections),
        }
    }
}

/// Reads a tag, with or without its `#`.
fn tag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let written = String::deserialize(deserializer)?;
    let tag = composed(written.trim_start_matches('#'));
    if tag.is_empty() || tag.contains(char::is_whitespace) {
        return Err(D::Error::custom(
            "a tag is one word, such as \"#autopilot\"",
        ));
    }
    Ok(Some(tag.into_owned()))
}
