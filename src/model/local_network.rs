//! Points out macOS's Local Network permission, whose refusal looks like a fault of the network.

/// Adds a hint to the cause of a failed connection, if that permission may lie behind it.
pub fn with_hint(cause: String) -> String {
    with_hint_on(cfg!(target_os = "macos"), cause)
}

fn with_hint_on(is_a_mac: bool, cause: String) -> String {
    if !is_a_mac || !cause.contains("No route to host") {
        return cause;
    }
    format!(
        "{cause} (macOS says this too if autopilot is not allowed under Privacy & Security, \
         Local Network)"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_missing_route_on_a_mac_gets_the_hint() {
        let has_hint =
            |is_a_mac, cause: &str| with_hint_on(is_a_mac, cause.into()).contains("Local Network");
        assert!(has_hint(true, "No route to host (os error 65)"));
        assert!(!has_hint(true, "Connection refused (os error 61)"));
        assert!(!has_hint(false, "No route to host (os error 113)"));
    }
}
