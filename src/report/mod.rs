//! What is printed or saved, one file for each format.

pub(crate) mod backtest;
pub(crate) mod change;
pub(crate) mod doctor;
pub(crate) mod explain;
pub(crate) mod json;
pub(crate) mod table;
pub(crate) mod text;
pub(crate) mod timings;
