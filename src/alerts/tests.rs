//! Tests of when alerts are sent, how messages are composed, and how channels are configured.

use chrono::TimeDelta;
use foldhash::HashMap;
use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    compose::{Content, compose},
    provider::Provider,
    *,
};
use crate::{
    config::{Config, ConfigText},
    model::{ChannelState, Digest, Notice, SentState, Time, Topic},
};

const TABLES: [&str; 5] = [
    "kind = 'telegram'\ntoken_env = 'A'\nchat = 1",
    "kind = 'ntfy'\ntopic_env = 'A'",
    "kind = 'slack'\nurl_env = 'A'",
    "kind = 'discord'\nurl_env = 'A'",
    "kind = 'webhook'\nurl_env = 'A'",
];

fn parse(table: &str) -> Result<Config, String> {
    let source = ConfigText {
        name: "config".into(),
        text: Some(format!("[[notify]]\n{table}")),
    };
    Config::parse(source).map_err(|error| error.to_string())
}

fn provider(table: &str) -> Provider {
    Provider::new(parse(table).unwrap().channels().next().unwrap().clone())
}

fn minute(minute: i64) -> Time {
    Time::UNIX_EPOCH + TimeDelta::minutes(minute)
}

fn notice(topic: Topic, text: &str) -> Notice {
    let id = Digest::of([text]);
    let lines = vec![text.to_owned(); 4];
    Notice {
        buttons: None,
        id,
        at: minute(0),
        topic,
        task: Some("T1".into()),
        subject: text.into(),
        lines,
    }
}

fn numbered(notices: impl Iterator<Item = Notice>) -> Vec<(i64, Notice)> {
    (0..).zip(notices.map(tidy)).collect()
}

/// Makes one pass for each character of `states`, a minute apart, with a node that is down (`x`),
/// up (`.`) or unseen (`?`). Returns the minutes at which an alert was sent.
fn sent_at(states: &str, min_duration: i64) -> Vec<i64> {
    let mut known = HashMap::<Digest, SentState>::default();
    let mut sent = Vec::new();
    for (now, state) in (0..).zip(states.chars()) {
        let alert = Alert {
            notice: notice(Topic::NodeLost, "desktop"),
            min_duration: TimeDelta::minutes(min_duration),
        };
        let open = if state == 'x' {
            vec![alert]
        } else {
            Vec::new()
        };
        let context = DedupeContext {
            now: minute(now),
            began: minute(0),
            sees_all: state != '?',
        };
        let changes = reconcile(known.clone(), open, context);
        sent.extend(changes.to_send.iter().map(|_| now));
        for (id, sent_state) in changes.remember {
            match sent_state {
                Some(sent_state) => known.insert(id, sent_state),
                None => known.remove(&id),
            };
        }
    }
    sent
}

#[test]
fn a_node_that_flaps_all_night_is_one_alert() {
    assert_eq!(sent_at(&"xxxx......".repeat(60), 3), [3]);
}

#[test]
fn short_outages_never_add_up_to_an_alert() {
    assert_eq!(sent_at(&"xx.".repeat(100), 3), [0; 0]);
}

#[test]
fn a_failure_after_a_real_recovery_is_sent_but_one_after_unreadable_files_is_not() {
    assert_eq!(sent_at(&format!("x{}x", ".".repeat(61)), 0), [0, 62]);
    assert_eq!(sent_at(&format!("x{}x", "?".repeat(200)), 0), [0]);
}

#[test]
fn the_time_for_which_no_daemon_ran_is_not_counted_as_an_outage() {
    let alert = Alert {
        notice: notice(Topic::NodeLost, "desktop"),
        min_duration: TimeDelta::minutes(3),
    };
    let known = HashMap::from_iter([(alert.notice.id, SentState::Awaited(minute(0)))]);
    let changes = reconcile(
        known,
        vec![alert],
        DedupeContext {
            now: minute(500),
            began: minute(500),
            sees_all: true,
        },
    );
    assert_eq!(
        (changes.to_send.len(), changes.wake_at),
        (0, Some(minute(503)))
    );
}

#[test]
fn sending_as_fast_as_allowed_keeps_within_each_services_limits() {
    let sent_within = |table, span: TimeDelta| {
        let refill = provider(table).refill;
        let mut channel_state = ChannelState::default();
        let mut count = 0;
        while channel_state.not_before < minute(0) + span {
            let now = channel_state.not_before;
            rate_limit::spend(&mut channel_state, refill, now);
            assert!(channel_state.not_before - now >= TimeDelta::seconds(1));
            count += 1;
        }
        count
    };
    assert_eq!(sent_within(TABLES[0], TimeDelta::minutes(1)), 11);
    assert_eq!(sent_within(TABLES[1], TimeDelta::days(1)), 249);
}

#[test]
fn a_flood_is_one_message_that_leads_with_what_needs_a_person() {
    let closes = (0..500).map(|number| notice(Topic::Closed, &format!("old {number}")));
    let waiting = numbered(closes.chain([notice(Topic::Approval, "wipe")]));
    let message = compose(&provider(TABLES[0]), "shop", &waiting, Content::Full);
    assert!(message.body.starts_with("Waiting for you: T1 wipe"));
    assert!(message.body.contains("Closed as stale: 491 more"));
    assert_eq!(message.covers.len(), 501);
    assert_eq!(
        compose(&provider(TABLES[4]), "shop", &waiting, Content::Full)
            .shown
            .len(),
        501
    );
}

#[test]
fn a_secret_is_removed_before_a_cut_can_disguise_it() {
    let tidied = tidy(notice(
        Topic::Failed,
        &format!("{} ghp_{}", "x".repeat(145), "a1".repeat(15)),
    ));
    assert!(tidied.subject.ends_with("[redacted]"), "{}", tidied.subject);
}

#[test]
fn a_notice_that_is_never_delivered_is_dropped_after_90_days() {
    let state = tempfile::tempdir().unwrap();
    let mut store = crate::store::Store::open(state.path()).unwrap();
    let at = minute(0) + TimeDelta::nanoseconds(123_456_789);
    store
        .write(|tx| {
            tx.add_to_outbox(
                "gone",
                &Notice {
                    at,
                    ..notice(Topic::Failed, "it broke")
                },
            )
        })
        .unwrap();
    for (days, kept) in [(89, 1), (91, 0)] {
        store.write(|tx| tx.prune(minute(days * 24 * 60))).unwrap();
        assert_eq!(store.outbox_length("gone").unwrap(), kept);
    }
}

#[test]
fn a_mistake_in_a_table_is_named_without_repeating_a_secret() {
    for (table, expected) in [
        (
            "kind = 'telegram'\ntoken_env = 'A'",
            "config:1: telegram needs `chat`",
        ),
        (
            "kind = 'slack'",
            "config:1: slack needs `url_env` or `url_file`",
        ),
        (
            "kind = 'slack'\nurl_env = 'A'\nuser = 1",
            "config:1: slack has no use for `user`",
        ),
        (
            "kind = 'ntfy'\ntopic_env = 'A'\ntopic_file = 'a'",
            "config:1: give `topic_env` or `topic_file`, not both",
        ),
        (
            "kind = 'ntfy'\ntopic = 'hush'",
            "config:3: unknown field `topic`",
        ),
        (
            "kind = 'ntfy'\ntopic_env = 'hush'",
            "config:3: expected the name of an environment variable",
        ),
        (
            "kind = 'ntfy'\nserver = 'https://me:hush@ntfy.example'",
            "config:3: expected an http or https address",
        ),
        (
            "kind = 'ntfy'\non = ['lost']",
            "config:3: unknown variant `lost`",
        ),
        (
            &format!("{0}\n[[notify]]\n{0}", TABLES[2]),
            "config:4: another [[notify]] is named `slack`",
        ),
    ] {
        let error = parse(table).unwrap_err();
        assert!(
            error.starts_with(expected) && !error.contains("hush"),
            "{error}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(7),
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_message_fits_and_every_notice_is_covered_once(
        texts in prop::collection::vec("[한😀&<@*_ a]{0,450}", 1..30),
        table in prop::sample::select(&TABLES[..]),
    ) {
        let provider = provider(table);
        let mut waiting = numbered(texts.iter().map(|text| notice(Topic::Failed, text)));
        while !waiting.is_empty() {
            let message = compose(&provider, &texts[0], &waiting, Content::Full);
            let before = waiting.len();
            let text = [message.title, message.body].join("\n\n");
            prop_assert!(provider.length(&text) <= provider.longest);
            waiting.retain(|(number, _)| !message.covers.contains(number));
            prop_assert!(waiting.len() < before && before - waiting.len() == message.covers.len());
        }
    }
}
