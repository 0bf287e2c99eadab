//! The progress bar, and the figures behind `--timings`.

use std::{
    cell::RefCell,
    rc::Rc,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::prometheus::Traffic;

pub(crate) struct Meter {
    pub(crate) traffic: Rc<Traffic>,
    pub(super) bar: ProgressBar,
    phases: RefCell<Vec<Phase>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Phase {
    pub(crate) name: &'static str,
    pub(crate) time: Duration,
    pub(crate) requests: u64,
    pub(crate) bytes: u64,
}

impl Meter {
    /// The bar is drawn only if stderr is a terminal.
    pub(crate) fn new() -> Self {
        let style =
            ProgressStyle::with_template("{msg:10} [{bar:30}] {pos}/{len} queries, {elapsed}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
        Self { traffic: Rc::default(), bar, phases: RefCell::default() }
    }

    pub(crate) fn time<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let finish = self.start(name);
        let outcome = work();
        finish();
        outcome
    }

    pub(super) async fn phase<T>(&self, name: &'static str, work: impl Future<Output = T>) -> T {
        self.bar.set_message(name);
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(250));
        }
        let finish = self.start(name);
        let outcome = work.await;
        finish();
        outcome
    }

    fn start(&self, name: &'static str) -> impl FnOnce() {
        let (began, requests, bytes) =
            (Instant::now(), self.traffic.requests.get(), self.traffic.bytes.get());
        move || {
            self.phases.borrow_mut().push(Phase {
                name,
                time: began.elapsed(),
                requests: self.traffic.requests.get() - requests,
                bytes: self.traffic.bytes.get() - bytes,
            });
        }
    }

    pub(crate) fn hide_bar(&self) {
        self.bar.finish_and_clear();
    }

    pub(crate) fn into_phases(self) -> Vec<Phase> {
        self.phases.into_inner()
    }
}
