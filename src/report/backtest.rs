//! A backtest's scores, as a table or as JSON.

use serde::Serialize;

use super::{
    json::{self, Identity, Window},
    text::{columns, wrapped},
};
use crate::{
    backtest::{Backtest, Rule, Score},
    config::Profile,
    model::show_time,
    units::{Period, counted},
};

const NAMED_BREACHES: usize = 10;

/// Its id in JSON, and its name in the table.
fn names(rule: Rule) -> (&'static str, &'static str) {
    match rule {
        Rule::Policy(Profile::Default) => ("default", "default profile"),
        Rule::Policy(Profile::Safe) => ("safe", "safe profile"),
        Rule::Policy(Profile::Lean) => ("lean", "lean profile"),
        Rule::Deployed => ("deployed", "deployed now"),
        Rule::PeakPlus => ("peak-1.15", "peak × 1.15"),
        Rule::DailyP90Plus => ("daily-p90-1.15", "daily p90 × 1.15"),
    }
}

pub(crate) fn table(backtest: &Backtest) -> String {
    let Backtest { window, schedule, scored, left_out, scores } = backtest;
    let header =
        ["RULE", "PAST LIMIT", "ABOVE REQUEST", "UNUSED", "LIMIT/PEAK"].map(str::to_owned).to_vec();
    let rows = scores.iter().enumerate().map(|(index, score)| row(score, index == 0));
    let mut text = columns("<>>>>", [header].into_iter().chain(rows)).join("\n") + "\n\n";

    let renewal =
        schedule.refit.map_or_else(String::new, |period| format!(", renewed every {period},"));
    text += &wrapped(
        "",
        &format!(
            "{} sized on {}{renewal} and scored on the {} up to {}; {left_out} left out. Profiles include your policies.",
            counted(*scored, "container"),
            schedule.fit,
            Period::of_hours(window.hours() - schedule.fit.hours()),
            show_time(window.end)
        ),
    );
    if let Some(breached) =
        scores.first().map(|own| &own.breached).filter(|breached| !breached.is_empty())
    {
        let named = Vec::from_iter(breached.iter().take(NAMED_BREACHES).map(ToString::to_string))
            .join(", ");
        let more = if breached.len() > NAMED_BREACHES { ", and more in --format json" } else { "" };
        text += &wrapped("Past your limit: ", &format!("{named}{more}"));
    }
    text
}

fn row(score: &Score, is_in_use: bool) -> Vec<String> {
    let unknown = || "?".to_owned();
    let percent = |share: Option<f64>, digits: usize| {
        share.map_or_else(unknown, |share| format!("{:.digits$}%", share * 100.0))
    };
    let breached = breached_share(score)
        .map(|share| format!("{} ({:.1}%)", score.breached.len(), share * 100.0));
    vec![
        format!("{}{}", names(score.rule).1, if is_in_use { " (yours)" } else { "" }),
        breached.unwrap_or_else(unknown),
        percent(score.time_above_request, 2),
        percent(score.unused_request, 1),
        score.limit_over_peak.map_or_else(unknown, |ratio| format!("{ratio:.2}")),
    ]
}

fn breached_share(score: &Score) -> Option<f64> {
    (score.containers > 0).then(|| score.breached.len() as f64 / score.containers as f64)
}

#[derive(Serialize)]
struct Report<'a> {
    schema_version: u32,
    window: Window,
    fit_hours: usize,
    refit_hours: Option<usize>,
    scored: usize,
    left_out: usize,
    rules: Vec<RuleScore<'a>>,
}

#[derive(Serialize)]
struct RuleScore<'a> {
    rule: &'static str,
    in_use: bool,
    containers: usize,
    breached_share: Option<f64>,
    time_above_request: Option<f64>,
    unused_request: Option<f64>,
    limit_over_peak: Option<f64>,
    breached: Vec<Identity<'a>>,
}

pub(crate) fn json(backtest: &Backtest) -> String {
    let rules = backtest.scores.iter().enumerate().map(|(index, score)| RuleScore {
        rule: names(score.rule).0,
        in_use: index == 0,
        containers: score.containers,
        breached_share: breached_share(score),
        time_above_request: score.time_above_request,
        unused_request: score.unused_request,
        limit_over_peak: score.limit_over_peak,
        breached: score.breached.iter().map(Identity::from).collect(),
    });
    json::pretty(&Report {
        schema_version: 1,
        window: backtest.window.into(),
        fit_hours: backtest.schedule.fit.hours(),
        refit_hours: backtest.schedule.refit.map(Period::hours),
        scored: backtest.scored,
        left_out: backtest.left_out,
        rules: rules.collect(),
    })
}
