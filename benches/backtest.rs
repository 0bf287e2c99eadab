//! Turns a trace of hourly memory peaks into a snapshot and runs `plimsoll backtest` on it.
//! `docs/backtest.md` has the trace's layout and the results.

#[path = "support/parquet.rs"]
mod parquet;

use std::{
    fs::File,
    io::Read,
    process::{Command, ExitCode},
};

use chrono::{DateTime, TimeDelta};
use parquet::Row;

const FIT_DAYS: usize = 14;
/// A series counts if it has this many hours both in the fit and in the first horizon.
const LEAST_HOURS: usize = 168;
const HORIZON_DAYS: [usize; 2] = [16, 46];

fn main() -> ExitCode {
    let arguments: Vec<_> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let Some(trace) = arguments.first() else {
        eprintln!("usage: cargo bench --bench backtest -- TRACE.csv[.gz] [DAYS_TO_SKIP]");
        return ExitCode::from(2);
    };
    let skipped_hours =
        arguments.get(1).map_or(0, |days| 24 * days.parse::<usize>().expect("a number of days"));
    let rows = read(trace, skipped_hours);
    let hours = rows.iter().map(|row| row.bytes.len()).max().expect("no series has enough hours");
    let (start, snapshot) = (DateTime::UNIX_EPOCH, tempfile::NamedTempFile::new().unwrap());
    parquet::write(snapshot.path(), start, hours, [rows].into_iter());

    let runs = HORIZON_DAYS
        .map(|days| (days, None))
        .into_iter()
        .chain([(HORIZON_DAYS[1], Some("--refit=7d"))]);
    for (days, refit) in runs {
        println!("\n== {days} days {}", refit.unwrap_or_default());
        let end = start + TimeDelta::days((FIT_DAYS + days) as i64);
        let mut command = Command::new(env!("CARGO_BIN_EXE_plimsoll"));
        command
            .args(["backtest", &format!("--fit={FIT_DAYS}d"), "--end", &end.to_rfc3339()])
            .args(refit);
        if !command.arg("--snapshot").arg(snapshot.path()).status().unwrap().success() {
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn read(path: &str, skipped_hours: usize) -> Vec<Row> {
    let file = File::open(path).unwrap_or_else(|error| panic!("cannot open {path}: {error}"));
    let text: Box<dyn Read> = if path.ends_with(".gz") {
        Box::new(flate2::read::MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let row = |record: csv::StringRecord| {
        let mib = record
            .iter()
            .skip(2 + skipped_hours)
            .map(|cell| (!cell.is_empty()).then(|| cell.parse::<u64>().expect("whole MiB")));
        let bytes = mib.map(|mib| mib.filter(|&mib| mib > 0).map(|mib| mib << 20)).collect();
        Row {
            workload: record[0].to_owned(),
            pod: record[0].to_owned(),
            container: "vm".into(),
            bytes,
        }
    };
    let has_enough = |row: &Row, first_day: usize, days: usize| {
        row.bytes.iter().skip(24 * first_day).take(24 * days).flatten().count() >= LEAST_HOURS
    };
    (csv::Reader::from_reader(text).into_records().map(Result::unwrap))
        .filter(|record| &record[1] == "memory_peak_mib")
        .map(row)
        .filter(|row| has_enough(row, 0, FIT_DAYS) && has_enough(row, FIT_DAYS, HORIZON_DAYS[0]))
        .collect()
}
