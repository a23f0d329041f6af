//! Turns a server's credentials and TLS files into options for connecting.

use async_nats::ConnectOptions;

use crate::config::Server;

/// The seed of a user's NKey has this many characters, of which the first are `SU`.
const SEED_LENGTH: usize = 58;

pub async fn options(server: &Server) -> Result<ConnectOptions, String> {
    let mut options = ConnectOptions::new();
    if let Some(path) = &server.credentials {
        let unusable = |error| {
            format!(
                "the credentials in {} can't be used: {error}",
                path.display()
            )
        };
        let secret = tokio::fs::read_to_string(path).await.map_err(unusable)?;
        let trimmed = secret.trim();
        // Neither a credentials file nor a seed may be taken for a token, which is sent to the
        // server as it is.
        options = if trimmed.contains("-----BEGIN") {
            options.credentials(&secret).map_err(unusable)?
        } else if trimmed.len() == SEED_LENGTH && trimmed.starts_with("SU") {
            options.nkey(trimmed.into())
        } else if let Some((user, password)) = trimmed.split_once(':') {
            options.user_and_password(user.into(), password.into())
        } else {
            options.token(trimmed.into())
        };
    }
    if let Some(path) = &server.tls_ca {
        options = options
            .add_root_certificates(path.clone())
            .require_tls(true);
    }
    if let (Some(certificate), Some(key)) = (&server.tls_cert, &server.tls_key) {
        options = options
            .add_client_certificate(certificate.clone(), key.clone())
            .require_tls(true);
    }
    Ok(options)
}
