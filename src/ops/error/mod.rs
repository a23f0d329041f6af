//! Every refusal of an operation, with its code and its hint.

mod conflict;
mod request;

pub use self::{
    conflict::Refused,
    request::{Invalid, NotFound},
};
