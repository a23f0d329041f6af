//! Carries a prompt to a model and brings back its text. It never knows what the prompt asks or the
//! reply means.
//!
//! Each kind of judge only knows how to make one [`Attempt`]. Turns, retries, context limits and
//! costs are the same for all of them.

mod agent_failure;
mod anthropic;
mod attempt;
mod claude;
mod codex;
mod discover;
mod failure;
mod launcher;
mod ollama;
mod openai;
mod program;
mod provider;
mod queue;
mod rejection;
mod server;
#[cfg(test)]
mod tests;

use std::{
    path::Path,
    sync::atomic::{AtomicU32, Ordering},
};

use futures_util::future::BoxFuture;

pub use discover::discover;
pub use failure::{CallFailure, CallFailureKind};

use self::{
    attempt::{Attempt, AttemptUsage},
    failure::{AttemptFailure, Overflow},
    program::Program,
    queue::Queue,
    server::Server,
};
use crate::{
    config::{self, JudgeKind, Secret},
    model::{Digest, Prompt, Usage, estimate_tokens},
};

/// One configured model, shared by all who ask it.
pub struct Judge {
    config: config::Judge,
    transport: Transport,
    queue: Queue,
    context_tokens: AtomicU32,
}

/// What came of one prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct JudgeReply {
    /// The whole reply, unchecked but never blank.
    pub text: Result<String, CallFailure>,
    /// Covers every try. Each try is a call, but only one that may have reached a model costs
    /// tokens.
    pub usage: Usage,
}

/// Says whether a prompt may still be sent.
pub type MaySend<'a> = &'a (dyn Fn() -> BoxFuture<'a, bool> + Sync);

enum Transport {
    Server(Box<Server>),
    Program(Program),
}

impl Judge {
    /// Touches nothing outside. A missing key or program shows in [`Self::preflight`] and
    /// [`Self::ask`].
    pub fn new(config: &config::Judge, workspace: &Path) -> Self {
        let server = |api| Transport::Server(Server::new(api, config, workspace).into());
        let transport = match config.kind {
            JudgeKind::Openai => server(&openai::API),
            JudgeKind::Anthropic => server(&anthropic::API),
            JudgeKind::Ollama => server(&ollama::API),
            JudgeKind::Command | JudgeKind::Claude | JudgeKind::Codex => {
                Transport::Program(Program::new(workspace))
            }
        };
        let (context, concurrency) = match &transport {
            Transport::Server(server) => (server.provider.context, server.provider.concurrency),
            Transport::Program(_) => Program::default_context_and_concurrency(config.kind),
        };
        Self {
            config: config.clone(),
            transport,
            queue: Queue::new(config.concurrency.unwrap_or(concurrency)),
            context_tokens: AtomicU32::new(config.context.unwrap_or(context)),
        }
    }

    /// The judge's name in reports and messages.
    pub fn name(&self) -> &str {
        self.config
            .name
            .as_deref()
            .or(self.config.model.as_deref())
            .unwrap_or(self.config.kind.label())
    }

    /// A digest of the settings that decide which model answers and how, and of no others.
    pub fn identity(&self) -> Digest {
        let config = &self.config;
        let temperature = config
            .temperature
            .map(|temperature| temperature.to_string());
        let url = config.url.as_ref().map(ToString::to_string);
        let settings = [&config.model, &url, &config.effort, &temperature];
        let settings = settings.map(|setting| setting.as_deref().unwrap_or(""));
        Digest::of(
            [config.kind.label()]
                .into_iter()
                .chain(settings)
                .chain(config.command.iter().map(String::as_str)),
        )
    }

    /// Room for a prompt and its reply, as [`estimate_tokens`] counts. It falls when the model
    /// rejects a prompt.
    pub fn context_tokens(&self) -> u32 {
        self.context_tokens.load(Ordering::Relaxed)
    }

    /// How many calls may be in flight.
    pub fn concurrency(&self) -> usize {
        self.queue.concurrency
    }

    /// The environment variables that may hold its key.
    pub fn key_variables(&self) -> Vec<String> {
        match &self.transport {
            Transport::Server(server) => server
                .key
                .iter()
                .filter_map(Secret::variable)
                .map(String::from)
                .collect(),
            Transport::Program(program) => program.launcher(&self.config).key_variables(),
        }
    }

    /// Whether a running daemon has its key, where that differs from what this process would find.
    fn key_in_daemon(&self) -> Option<Result<(), String>> {
        match &self.transport {
            Transport::Server(server) => server.key.as_ref()?.check_in_daemon(),
            Transport::Program(_) => self.config.api_key()?.check_in_daemon(),
        }
    }

    /// Whether its key is in the running daemon's environment and not in ours.
    pub fn only_daemon_can_ask(&self) -> bool {
        self.key_in_daemon() == Some(Ok(()))
    }

    /// Checks that the key or program is there, without contacting or running anything.
    pub fn preflight(&self) -> Result<(), String> {
        self.key_in_daemon().transpose()?;
        let found = match &self.transport {
            Transport::Server(_) if self.only_daemon_can_ask() => Ok(()),
            Transport::Server(server) => server.read_key().map(drop),
            Transport::Program(program) => program.launcher(&self.config).command().map(drop),
        };
        found.map_err(|failure| CallFailure::from(failure).message)
    }

    /// Waits its turn, asks, and retries briefly if that may help. Dropping the future ends the
    /// call.
    pub async fn ask(&self, prompt: &Prompt) -> JudgeReply {
        self.ask_if(prompt, None).await
    }

    /// As [`Self::ask`]. A prompt can wait long for its turn, so `may_send` is asked before each try.
    pub async fn ask_if(&self, prompt: &Prompt, may_send: Option<MaySend<'_>>) -> JudgeReply {
        let attempt = || async move {
            if let Some(may_send) = may_send
                && !may_send().await
            {
                let cause = "the prompt was withdrawn";
                let failure = AttemptFailure::new(CallFailureKind::Withdrawn, cause);
                return (Err(failure), Usage::default());
            }
            self.attempt(prompt).await
        };
        self.queue.call(attempt).await
    }

    async fn attempt(&self, prompt: &Prompt) -> (Result<String, AttemptFailure>, Usage) {
        let size = prompt.estimated_tokens();
        let context = self.context_tokens();
        if size > context.into() {
            let cause =
                format!("the prompt has about {size} tokens, and the judge has room for {context}");
            let failure = AttemptFailure::new(CallFailureKind::TooLong, cause);
            return (Err(failure), Usage::default());
        }
        let attempt = match &self.transport {
            Transport::Server(server) => server.attempt(&self.config, prompt).await,
            Transport::Program(program) => program.attempt(&self.config, prompt).await,
        };
        let Attempt { text, spent } = attempt.unwrap_or_else(Attempt::from);

        let usage = self.usage(spent, size, text.as_deref().unwrap_or(""));
        if let Err(failure) = &text
            && let Some(overflow) = &failure.overflow
        {
            let room = room_after(overflow, size, prompt.reply_tokens);
            self.context_tokens.fetch_min(room, Ordering::Relaxed);
        }
        if text.as_ref().is_ok_and(|text| text.trim().is_empty()) {
            let failure = AttemptFailure::new(CallFailureKind::Empty, "the reply was empty");
            return (Err(failure), usage);
        }
        (text, usage)
    }

    fn usage(&self, spent: AttemptUsage, prompt_tokens: u64, reply: &str) -> Usage {
        let counts = match spent {
            AttemptUsage::Nothing => {
                return Usage {
                    calls: 1,
                    ..Usage::default()
                };
            }
            AttemptUsage::Unknown => {
                attempt::TokenCounts::plain(prompt_tokens, estimate_tokens(reply))
            }
            AttemptUsage::Reported(counts) => counts,
        };
        let prices = self.config.input_price.zip(self.config.output_price);
        let priced = prices.map(|(input, output)| {
            (counts.charged_input * input + counts.output as f64 * output) / 1e6
        });
        let cost_usd = priced.or(counts.cost_usd).unwrap_or(0.0);
        Usage {
            calls: 1,
            input_tokens: counts.input,
            output_tokens: counts.output,
            cost_usd,
        }
    }
}

/// The context to assume after a prompt of `size` estimated tokens overflowed. It is less than that
/// prompt asked for, so that the same mistake is not made again.
fn room_after(overflow: &Overflow, size: u64, reply_tokens: u32) -> u32 {
    /// No chat model has less, whatever an error seems to say.
    const LEAST: u64 = 1024;

    let asked = size + u64::from(reply_tokens);
    let named = overflow.limit.map(|limit| match overflow.counted {
        // This model spends more tokens on such text than we estimate, as small ones do on Korean.
        Some(counted) if counted > size => limit.saturating_mul(size) / counted,
        _ => limit,
    });
    let room = named.filter(|&room| room < asked).unwrap_or(asked * 3 / 4);
    room.max(LEAST).try_into().unwrap_or(u32::MAX)
}
