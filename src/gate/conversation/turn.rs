//! One speaker's message, as it is found in any kind of conversation.

pub(super) struct Message {
    pub is_from_person: bool,
    pub text: String,
}
