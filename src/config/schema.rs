//! The config's JSON Schema, for editors. It is derived from the same types that read the config.

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema};

use super::Config;

pub fn schema() -> Schema {
    // Editors' TOML plug-ins read draft 7.
    SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<Config>()
}

/// What a setting that takes one string or several looks like.
pub(super) struct Strings;

impl JsonSchema for Strings {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Strings".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
    }
}
