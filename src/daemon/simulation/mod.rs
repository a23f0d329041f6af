//! Runs the daemon through random edits, commands and faults, one seed after another.
//!
//! The daemon, the commands, the store and the files are real. The clock, the judge, the probe and
//! the nodes are [`crate::fakes`].

mod caches;
mod judge;
mod promises;
mod user;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use chrono::TimeDelta;

use self::world::{World, fakes};
use super::{Daemon, Listener, LoopOptions, WakeUp, Wakers};
use crate::{
    clock,
    fakes::InjectedFault,
    model::{Event, Time},
    plan::Row,
    session::{Session, SessionMode},
};

const USUAL_STEPS: u64 = 1_600;
const STEPS_PER_SEED: u64 = 200;
/// Longer than any wait that the daemon sets itself, and shorter than the large jumps of the clock.
const TIME_TO_SETTLE: TimeDelta = TimeDelta::hours(12);
/// A daemon that needs more to settle is spinning.
const PASSES_TO_SETTLE: usize = 2_000;

struct SilentListener;

impl Listener for SilentListener {
    fn event(&mut self, _: &Event) {}

    fn would(&mut self, _: &str, _: &Row) {}
}

fn number_from_env(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[tokio::test]
async fn the_promises_hold_through_any_faults_and_work_ends_once_they_stop() {
    let first = number_from_env("SIMULATION_SEED", 0);
    let steps = number_from_env("SIMULATION_STEPS", USUAL_STEPS);
    let mut seen = promises::Counts::default();
    for seed in first..first + steps.div_ceil(STEPS_PER_SEED) {
        let mut world = World::new(seed);
        simulate(&mut world).await;
        seen.add(&world.counts);
    }
    println!("{steps} steps: {seen:?}");
    assert!(
        steps < USUAL_STEPS || seen.has_everything(),
        "the faults have left a promise untried: {seen:?}"
    );
}

#[test]
fn a_wait_keeps_what_was_left_of_it_when_the_clock_is_set_back() {
    let mut world = World::new(0);
    std::fs::write(&world.paths.config, "[gate]\nsettle = '15s'\n").unwrap();
    world.save("- [ ] Paint\n".into());
    let mut session = Session::open(world.paths.clone(), SessionMode::Watching).unwrap();
    let left = [0, 10, -86_400, 5].map(|seconds| {
        fakes(|fakes| fakes.now += TimeDelta::seconds(seconds));
        let wake_at = session
            .observe_and_write(|tx| Ok(tx.plan(&Default::default()).wake_at))
            .unwrap();
        wake_at.map(|time| (time - clock::now()).num_seconds())
    });
    assert_eq!(left, [Some(15), Some(5), Some(5), None]);
}

/// Runs one daemon after another, as each crashes.
async fn simulate(world: &mut World) {
    let open = |world: &World| Session::open(world.paths.clone(), SessionMode::Watching).unwrap();
    // The lock outlives each daemon here, so the database that it was taken with must stay open
    // too.
    let mut lock_holder = open(world);
    let mut wakers = Wakers::new(&mut lock_holder, LoopOptions::default()).unwrap();
    let mut steps = 0..STEPS_PER_SEED;
    'restart: loop {
        world.restore_the_list();
        let mut session = open(world);
        let mut listener = SilentListener;
        let mut daemon =
            Daemon::start(&mut session, LoopOptions::default(), &mut listener).unwrap();
        while steps.next().is_some() {
            world.step();
            let makes_a_pass = world.chance(75);
            if !makes_a_pass {
                continue;
            }
            let next_pass = pass(&mut daemon, &mut wakers, world).await;
            if next_pass.is_none() {
                // It has crashed. Runs end, and people edit and command, while no daemon is there.
                drop(daemon);
                let downtime = world.random.usize(..4);
                for _ in steps.by_ref().take(downtime) {
                    world.step();
                }
                continue 'restart;
            }
        }
        return settle(&mut daemon, &mut wakers, world).await;
    }
}

/// One turn of the loop. Gives when the next is due, or nothing if the daemon crashed.
async fn pass(daemon: &mut Daemon<'_>, wakers: &mut Wakers, world: &mut World) -> Option<Time> {
    let_tasks_run().await;
    daemon.driver.background.collect_ended();
    let next_wake = world.with_faults("pass", || {
        daemon
            .pass(wakers)
            .unwrap_or_else(|error| expect_injected_failure(daemon, &error))
    });

    world.check(daemon.session);
    if next_wake.is_some() && world.chance(10) {
        world.check_the_views(daemon.session);
    }
    let_tasks_run().await;
    let wake_up = wakers.next(std::time::Duration::ZERO).await;
    assert_eq!(wake_up, WakeUp::Pass, "interrupted");
    next_wake.map(|next_wake| next_wake.until.unwrap_or(Time::MAX_UTC))
}

fn expect_injected_failure(daemon: &mut Daemon, error: &crate::session::Error) -> super::NextWake {
    assert!(
        error.to_string().contains("free some disk space"),
        "a pass failed: {error}"
    );
    daemon.retry_later(error)
}

async fn let_tasks_run() {
    for _ in 0..3 {
        tokio::task::yield_now().await;
    }
}

/// The faults stop. Time moves only as far as the daemon asks to sleep, so a timer that it fails to
/// set shows too.
async fn settle(daemon: &mut Daemon<'_>, wakers: &mut Wakers, world: &mut World) {
    world.stop_faults();
    let deadline = clock::now() + TIME_TO_SETTLE;
    let mut unsettled = None;
    for _ in 0..PASSES_TO_SETTLE {
        let until = pass(daemon, wakers, world).await.unwrap();
        daemon.driver.background.collect_ended();
        let has_answered = world.answer_everything();
        if has_answered || daemon.driver.background.has_completions() || until <= clock::now() {
            continue;
        }
        unsettled = promises::unsettled(daemon.session, daemon.driver.planner_state());
        if unsettled.is_none() {
            return world.check_the_end(daemon.session);
        }
        assert!(until < deadline, "nothing ends this: {unsettled:?}");
        fakes(|fakes| fakes.now = until);
    }
    panic!("the daemon does not come to rest: {unsettled:?}");
}

/// Gives nothing if `work` crashed.
fn unless_it_crashes<T>(work: impl FnOnce() -> T) -> Option<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Err(payload) if !payload.is::<InjectedFault>() => resume_unwind(payload),
        result => result.ok(),
    }
}
