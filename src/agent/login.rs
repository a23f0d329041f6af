//! What to do about an agent that is not logged in, where logging in again may not help.

/// The likely cause and its remedy. `may_be_on_a_mac` holds for any machine whose system is unknown.
pub fn advice(has_key_files: bool, may_be_on_a_mac: bool) -> Option<&'static str> {
    if has_key_files {
        return Some("check the key that its `key_files` names");
    }
    may_be_on_a_mac.then_some(
        "log in there, but on a Mac, ssh or a service may be unable to read the login keychain; \
         then put a key, such as that of `claude setup-token`, in a file named in `key_files`",
    )
}
