//! `[files]`: which files are read, and how.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{config::values, markdown::Syntax, model::Status};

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
}

impl Default for Files {
    fn default() -> Self {
        let Syntax {
            hold_words,
            markers,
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
        }
    }
}

impl Files {
    /// The settings that the Markdown parser needs, with their words normalised as its text is.
    pub fn syntax(&self) -> Syntax {
        let composed = |words: &[String]| {
            words
                .iter()
                .map(|word| crate::model::text::composed(word).into_owned())
                .collect()
        };
        Syntax {
            hold_words: composed(&self.hold_words),
            markers: self.markers.clone(),
            sections: composed(&self.sections),
            skip_sections: composed(&self.skip_sections),
        }
    }
}
