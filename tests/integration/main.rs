//! The built program against real servers and real checkouts.

mod editing;
mod measuring;
mod project;
mod reporting;
mod support;
