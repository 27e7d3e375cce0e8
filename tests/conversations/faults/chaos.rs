//! The dice of one round: which call fails, and how.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::sync::Notify;

/// The share of calls that fail. The last sends many jobs to the dead-letter queue.
const RATES: [f64; 4] = [0.01, 0.03, 0.08, 0.25];
/// Enough in a row to outlast the SDK's tries, and the door's own.
const STREAK: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    Store,
    Queue,
    Model,
    Slack,
    Backend,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The function dies as it makes the call, which never arrives.
    KillBefore,
    /// The call lands, and the function dies before it hears so.
    KillAfter,
    Throttle,
    ServerError,
    /// The call neither lands nor is answered.
    Hang,
    /// The call lands, and is not answered.
    LostAnswer,
    /// The call lands, and is answered with nonsense.
    Garbage,
    Conflict,
}

/// Something that the door relies on, taken away to show that a check notices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    QueueLosesJobs,
    WriteDeclaredHarmless,
    ClientNeedsNoClick,
    StoreIgnoresConditions,
    LogDropsStarts,
    BackendDeniesItsWork,
    BackendHidesAFailure,
    OneApproverSuffices,
    EachItemHasItsOwnLock,
    FreezeCoversNothing,
}

impl Flaw {
    /// What it replaces in the configuration, and with what.
    pub fn in_the_file(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::WriteDeclaredHarmless => {
                Some(("destructive = true\nrisk = \"It is lost.\"", "action = \"item:exec\""))
            }
            Self::ClientNeedsNoClick => Some(("confirm = ", "# ")),
            Self::OneApproverSuffices => Some(("count = 2", "count = 1")),
            Self::EachItemHasItsOwnLock => Some(("lock = \"bench\"", "lock = \"{{ key }}\"")),
            Self::FreezeCoversNothing => Some(("reason = ", "when = { key = \"none\" }\nreason = ")),
            _ => None,
        }
    }
}

impl Service {
    pub const ALL: [Self; 5] = [Self::Store, Self::Queue, Self::Model, Self::Slack, Self::Backend];

    fn faults(self) -> &'static [Fault] {
        use Fault::*;
        match self {
            Self::Store => &[KillBefore, KillAfter, Throttle, ServerError, LostAnswer, Conflict],
            Self::Queue => &[KillBefore, KillAfter, ServerError, LostAnswer],
            Self::Model | Self::Slack | Self::Backend => {
                &[KillBefore, KillAfter, Throttle, ServerError, Hang, LostAnswer, Garbage]
            }
        }
    }
}

impl Fault {
    pub fn lands(self) -> bool {
        matches!(self, Self::KillAfter | Self::LostAnswer | Self::Garbage)
    }
}

struct Dice {
    random: StdRng,
    rate: f64,
    streak: Option<(Service, Fault, u8)>,
}

pub struct Chaos {
    dice: Mutex<Dice>,
    pub flaw: Option<Flaw>,
    /// Ends every function that is running.
    pub killed: Notify,
    pub tally: Mutex<BTreeMap<String, usize>>,
}

impl Chaos {
    pub fn new(seed: u64, flaw: Option<Flaw>) -> Self {
        let rate = if flaw.is_some() { 0.0 } else { RATES[seed as usize % RATES.len()] };
        let dice = Mutex::new(Dice { random: StdRng::seed_from_u64(seed), rate, streak: None });
        Self { dice, flaw, killed: Notify::new(), tally: Mutex::default() }
    }

    pub fn calm(&self) {
        self.dice.lock().unwrap().rate = 0.0;
    }

    pub fn below(&self, limit: usize) -> usize {
        self.dice.lock().unwrap().random.random_range(0..limit)
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Mostly none; now and then past an operation's deadline, or past the age at which a job may act.
    pub fn delay(&self) -> Duration {
        Duration::from_secs(if self.one_in(8) { self.pick(&[1, 1, 5, 5, 20, 20, 200, 1000]) } else { 0 })
    }

    pub fn count(&self, name: impl ToString) {
        *self.tally.lock().unwrap().entry(name.to_string()).or_default() += 1;
    }

    pub fn fault(&self, service: Service) -> Option<Fault> {
        let Dice { random, rate, streak } = &mut *self.dice.lock().unwrap();
        // A request calls its backend once, and that call is the one that matters most.
        let odds = if service == Service::Backend { (*rate * 4.0).min(0.6) } else { *rate };
        let fault = match streak {
            Some((failing, fault, left @ 1..)) if *failing == service => {
                *left -= 1;
                *fault
            }
            _ if random.random_bool(odds) => {
                let fault = service.faults()[random.random_range(0..service.faults().len())];
                *streak = random.random_bool(0.2).then_some((service, fault, STREAK));
                fault
            }
            _ => return None,
        };
        self.count(format!("fault {service:?} {fault:?}"));
        Some(fault)
    }

    /// Never returns if the fault is a kill.
    pub async fn kill_on(&self, fault: Option<Fault>) {
        if matches!(fault, Some(Fault::KillBefore | Fault::KillAfter)) {
            self.killed.notify_waiters();
            std::future::pending().await
        }
    }
}
