//! What the tests of real agents share: a scripted model, and a workspace whose agents call it.

mod call;
mod model;
mod recording;
mod reply;
mod rig;
mod streams;

pub use self::{
    call::{Api, Call},
    reply::{Reply, Step, Usage, done, read, report, shell, write},
    rig::{REVIEWED, Rig, TASK, VERIFY},
};

/// Declares one ignored test for each of the named agents. Each calls the function with its name.
#[macro_export]
macro_rules! for_agents {
    ($function:ident: $($agent:ident),+) => {
        mod $function {
            $(
                #[test]
                #[ignore = "needs tests/real_agents/run"]
                fn $agent() {
                    super::$function(stringify!($agent));
                }
            )+
        }
    };
}
