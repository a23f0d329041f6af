//! Keeps credentials out of whatever leaves the machine or is written down.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

/// The words that name a secret. It is a macro so that `concat!` can take it.
macro_rules! secret_name {
    () => {
        r"(?:(?i-u:password|passwd|secret|token|(?:api|access|secret)[_ -]?key)|비밀번호|비번|암호|토큰)"
    };
}

/// Pairs of patterns: the text that introduces a secret, which is kept, and the secret itself.
const PATTERNS: &[(&str, &str)] = &[
    (
        "",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.)*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
    ),
    (
        r"(?-u:\b)",
        r"(?:sk|pk|rk)[-_][A-Za-z0-9_-]*[0-9A-Z][A-Za-z0-9_-]{10,}",
    ),
    (
        r"(?-u:\b)",
        r"(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|pypi-|tskey-|AIza)[A-Za-z0-9_-]{16,}",
    ),
    (r"(?-u:\b)", r"(?:AKIA|ASIA)[A-Z0-9]{16}"),
    (
        r"(?-u:\b)",
        r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    ),
    ("", r"[0-9]{8,}:AA[A-Za-z0-9_-]{30,}"),
    (
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/",
        r"[A-Za-z0-9/_-]+",
    ),
    (
        r"(?i-u:bearer) +",
        r"[A-Za-z0-9._~+/=-]*[0-9][A-Za-z0-9._~+/=-]{10,}",
    ),
    // Prose also follows a colon or a table's bar, as in "token: expires hourly", so there the
    // value must contain a digit or a symbol.
    (
        NAMED_WITH_COLON,
        r"(?:[!#-~]{3,}[0-9!#$%&*@][!#-~]{2,}|[!#-~]{5,}[0-9!#$%&*@])",
    ),
    (NAMED_WITH_EQUALS, r"[!#-~]{6,}"),
];
const NAMED_WITH_COLON: &str = concat!(
    secret_name!(),
    r#"["']?(?: ?:| *\| *(?:[^:|\n]{1,40}:)?) *["']?"#
);
const NAMED_WITH_EQUALS: &str = concat!(secret_name!(), r#" ?= ?["']?"#);

/// As [`PATTERNS`], with a third pattern for the text that ends the secret, which is also kept.
const ENCLOSED_PATTERNS: &[(&str, &str, &str)] = &[
    (r"://[A-Za-z0-9._%+-]*:", r"[!-.0-?A-~]+", "@"),
    // Only the closing tag tells an XML element from a placeholder or from `Vec<Token>`.
    (XML_ELEMENT, r"[^< \t\r\n][^<\n]*?", r"[ \t\r\n]*</"),
    (XML_ELEMENT, r"<!\[CDATA\[[^\n]*?\]\]>", ""),
    (XML_ATTRIBUTE, r#"[^"'\n]+"#, r#"["']"#),
];
/// An opening tag, or a property list's key with the opening tag of its value.
const XML_ELEMENT: &str = concat!(
    r"<(?:key>)?[A-Za-z0-9:._-]*",
    secret_name!(),
    r"(?:</key>[ \t\r\n]*<string| [^<>\n]*[^<>\n/])?>[ \t\r\n]*"
);
/// As in `<add key="DbPassword" value="`.
const XML_ATTRIBUTE: &str = concat!(
    r#"(?:name|key)=["'][A-Za-z0-9:._-]*"#,
    secret_name!(),
    r#"["'] +value=["']"#
);

static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let open_ended = PATTERNS.iter().map(|&(lead, secret)| (lead, secret, ""));
    let patterns: Vec<_> = open_ended
        .chain(ENCLOSED_PATTERNS.iter().copied())
        .map(|(lead, secret, end)| format!("({lead}){secret}({end})"))
        .collect();
    Regex::new(&patterns.join("|")).expect("the shapes are valid patterns")
});

/// Replaces everything that looks like a credential.
pub fn redact(text: &str) -> Cow<'_, str> {
    SECRET.replace_all(text, |found: &regex::Captures| {
        let groups = found.iter().skip(1).flatten();
        let kept: Vec<_> = groups.map(|group| group.as_str()).collect();
        kept.join("[redacted]")
    })
}

/// Whether a file's path suggests that it holds credentials. Code that handles them does not count,
/// nor does a template such as `.env.example`.
pub fn is_secret_file(path: &str) -> bool {
    static SECRET_FILE: LazyLock<Regex> = LazyLock::new(|| {
        let data = "json|ya?ml|toml|ini|cfg|conf|properties|xml|txt|md|csv|enc|plist";
        let patterns = [
            r"(^|/)(\.?secrets?|\.ssh|\.aws|\.gnupg|\.kube)(/|$)",
            r"(^|/)(\.env|[^/]*\.env$|\.dev\.vars|id_(rsa|dsa|ecdsa|ed25519))",
            r"(^|/)[._](netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg)$",
            r"\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|age|ovpn|tfvars|tfstate[^/]*)$",
            r"(^|/)(credentials|kubeconfig|token|passwords?|auth\.(json|csv))$",
            &format!(r"(secret|credential|password|service.?account|api.?key)[^/]*\.({data})$"),
        ];
        Regex::new(&patterns.join("|")).expect("the patterns are valid")
    });
    let path = path.to_ascii_lowercase();
    let is_template = [".example", ".sample", ".template"]
        .iter()
        .any(|ending| path.ends_with(&format!(".env{ending}")));
    let path = match path.rsplit_once('/') {
        // Its folder may still be one of secrets.
        Some((folder, _)) if is_template => folder,
        None if is_template => "",
        _ => &path,
    };
    SECRET_FILE.is_match(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_replaced_and_their_surroundings_kept() {
        let tail = "a1B2c3D4e5F6g7H8i9J0";
        for (text, expected) in [
            (format!("키는 sk-ant-{tail}입니다"), "키는 [redacted]입니다"),
            (format!("push with ghp_{tail}."), "push with [redacted]."),
            (
                format!("Authorization: Bearer {tail}"),
                "Authorization: Bearer [redacted]",
            ),
            (
                "postgres://app:hunter2@db/shop".into(),
                "postgres://app:[redacted]@db/shop",
            ),
            (
                "DB_PASSWORD=correcthorse next".into(),
                "DB_PASSWORD=[redacted] next",
            ),
            (
                "| DB password | hunter3xyz |".into(),
                "| DB password | [redacted] |",
            ),
            (
                "What: password | Value: hunter3xyz".into(),
                "What: password | Value: [redacted]",
            ),
            ("비번: hunter22 로 접속".into(), "비번: [redacted] 로 접속"),
            (
                "a\n-----BEGIN RSA PRIVATE KEY-----\nxyz\n-----END RSA PRIVATE KEY-----\nb".into(),
                "a\n[redacted]\nb",
            ),
        ] {
            assert_eq!(redact(&text), expected);
        }
    }

    #[test]
    fn credentials_in_xml_are_replaced() {
        for template in [
            "<password>VALUE</password>",
            "<db:AdminPassword type=\"text\">\n  VALUE\n</db:AdminPassword>",
            "<key>ApiKey</key>\n<string>VALUE</string>",
            "<add key=\"db.password\" value=\"VALUE\"/>",
        ] {
            let text = template.replace("VALUE", "s3cr3t pw");
            assert_eq!(redact(&text), template.replace("VALUE", "[redacted]"));
        }
        let text = "<token><![CDATA[a<b]]></token>";
        assert_eq!(redact(text), "<token>[redacted]</token>");
    }

    #[test]
    fn files_of_credentials_are_told_from_code_about_them() {
        let secret = ".env web/.env.production prod.env deploy/TLS.KEY secrets/db.py .npmrc \
            config/credentials.yml gcp-service-account.json .ssh/config secrets/.env.example";
        for path in secret.split(' ') {
            assert!(is_secret_file(path), "{path}");
        }
        let harmless = ".env.example src/secrets.rs auth/token.ts environment.yml credentials.go";
        for path in harmless.split(' ') {
            assert!(!is_secret_file(path), "{path}");
        }
    }

    #[test]
    fn prose_about_credentials_is_left_alone() {
        for text in [
            "Password: strength meter",
            "token in the URL",
            "login <token> <file>",
            "Vec<Token>::new()",
            "<password></password>",
            "task-runner-with-a-long-name-1",
            "http://a:80/x",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
