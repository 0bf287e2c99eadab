//! The built program against real servers and real checkouts.

mod editing;
