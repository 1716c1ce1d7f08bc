//! Whether this process may act. A term that has lapsed is never resumed, because what the process
//! believes may be out of date by then.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::watch;

/// A moment on both clocks. The steady one stands still while the machine is suspended, and the
/// wall clock can be set back, so a term ends when either says so.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Moment(Instant, SystemTime);

impl Moment {
    pub(crate) fn now() -> Moment {
        Moment(Instant::now(), SystemTime::now())
    }

    fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

#[derive(Debug, Clone, Copy)]
enum Term {
    /// There is no election.
    Endless,
    StandingBy,
    Leading {
        renewed: Moment,
        good_for: Duration,
    },
    Over,
}

/// Says whether this process may act. Clones share it.
#[derive(Clone)]
pub(crate) struct Leadership {
    term: Arc<watch::Sender<Term>>,
}

impl Leadership {
    /// With an election it starts as a standby. Without, it leads for good.
    pub(crate) fn new(elected: bool) -> Leadership {
        Leadership::in_term(if elected {
            Term::StandingBy
        } else {
            Term::Endless
        })
    }

    fn in_term(term: Term) -> Leadership {
        Leadership {
            term: Arc::new(watch::Sender::new(term)),
        }
    }

    pub(crate) fn holds(&self) -> bool {
        self.check(None)
    }

    /// Starts the term. `renewed` is a moment before the Lease was written.
    pub(crate) fn begin(&self, renewed: Moment, good_for: Duration) {
        self.term.send_replace(Term::Leading { renewed, good_for });
    }

    /// False when it comes too late.
    pub(crate) fn extend(&self, renewed: Moment) -> bool {
        self.check(Some(renewed))
    }

    pub(crate) fn end(&self) {
        self.term.send_replace(Term::Over);
    }

    /// Ends a term that has lapsed, and extends any other. Under one lock, so no lapse is undone.
    fn check(&self, at: Option<Moment>) -> bool {
        let mut holds = false;
        self.term.send_if_modified(|term| match term {
            Term::Leading { renewed, good_for } if renewed.elapsed() >= *good_for => {
                *term = Term::Over;
                true
            }
            Term::Leading { renewed, .. } => {
                (*renewed, holds) = (at.unwrap_or(*renewed), true);
                false
            }
            Term::Endless | Term::StandingBy | Term::Over => {
                holds = matches!(term, Term::Endless);
                false
            }
        });
        holds
    }

    /// Lets `work` make progress only while this process leads. The check comes before every
    /// step, so work that sends several requests stops between any two of them.
    pub(crate) async fn fence<T>(&self, work: impl Future<Output = T>) -> T {
        self.held().await;
        let mut work = pin!(work);
        poll_fn(|context| {
            if self.holds() {
                work.as_mut().poll(context)
            } else {
                Poll::Pending
            }
        })
        .await
    }

    /// Waits until this process leads. After its term, that is for ever.
    pub(crate) async fn held(&self) {
        let leads = |term: &Term| matches!(term, Term::Endless | Term::Leading { .. });
        // We hold the sender, so the channel stays open.
        let _ = self.term.subscribe().wait_for(leads).await;
    }

    /// Waits until the term is over. The process should then exit.
    pub(crate) async fn lost(&self) {
        let _ = self
            .term
            .subscribe()
            .wait_for(|term| matches!(term, Term::Over))
            .await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_ends_by_either_clock_with_no_help_from_the_task() {
        let (Moment(steady, wall), good_for) = (Moment::now(), Duration::from_secs(60));
        let holds = |renewed| Leadership::in_term(Term::Leading { renewed, good_for }).holds();
        assert!(holds(Moment(steady, wall)));
        assert!(
            !holds(Moment(steady, wall - good_for)),
            "the machine was suspended"
        );
        assert!(
            !holds(Moment(steady - good_for, wall + good_for)),
            "the wall clock was set back"
        );
    }

    #[tokio::test(start_paused = true)]
    async fn fenced_work_stops_at_its_next_step() {
        let good_for = Duration::from_secs(60);
        let leadership = Leadership::in_term(Term::Leading {
            renewed: Moment::now(),
            good_for,
        });
        let mut steps = 0;
        let work = leadership.fence(async {
            steps += 1;
            let renewed = Moment(Instant::now(), SystemTime::now() - good_for);
            leadership.begin(renewed, good_for);
            tokio::task::yield_now().await;
            steps += 1;
        });
        assert!(tokio::time::timeout(good_for, work).await.is_err());
        assert_eq!(steps, 1);
        assert!(
            !leadership.extend(Moment::now()),
            "a lapsed term is not resumed"
        );
    }
}
