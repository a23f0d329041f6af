//! `[console]`: where the web console listens.

use std::net::{Ipv4Addr, SocketAddr};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Console {
    pub enabled: bool,
    #[serde(deserialize_with = "address")]
    pub listen: SocketAddr,
    /// The address at which a browser reaches the console, if that is through a proxy or by a host
    /// name.
    #[serde(deserialize_with = "origin")]
    #[schemars(with = "Option<String>")]
    pub url: Option<Url>,
}

impl Default for Console {
    fn default() -> Self {
        Self {
            enabled: true,
            listen: (Ipv4Addr::LOCALHOST, 7420).into(),
            url: None,
        }
    }
}

impl Console {
    /// The variable that takes the place of `listen`, for a machine that shares its config with
    /// others.
    const LISTEN_VARIABLE: &str = "AUTOPILOT_LISTEN";

    /// The address to listen on, from the environment or else from `listen`.
    pub fn address(&self) -> Result<SocketAddr, String> {
        match std::env::var(Self::LISTEN_VARIABLE) {
            Ok(text) => text
                .parse()
                .map_err(|_| format!("{} is `{text}`; {EXPECTED_ADDRESS}", Self::LISTEN_VARIABLE)),
            Err(_) => Ok(self.listen),
        }
    }
}

const EXPECTED_ADDRESS: &str = r#"expected an IP address and a port, such as "127.0.0.1:7420""#;

fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SocketAddr, D::Error> {
    let parsed = toml::Value::deserialize(deserializer)?
        .as_str()
        .and_then(|text| text.parse().ok());
    parsed.ok_or_else(|| D::Error::custom(EXPECTED_ADDRESS))
}

fn origin<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    let is_origin = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str() == format!("{}/", url.origin().ascii_serialization())
    };
    let expected =
        r#"expected an http or https address with no path, such as "https://desk.example.net""#;
    let url = Url::parse(&String::deserialize(deserializer)?)
        .ok()
        .filter(is_origin);
    url.map(Some).ok_or_else(|| D::Error::custom(expected))
}
