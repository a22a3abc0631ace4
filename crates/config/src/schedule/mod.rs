//! When work may start.

mod timetable;
mod window;
mod words;

pub use timetable::{Deadline, Postponement, Timetable};
pub use window::Window;
pub use words::{WindowError, parse_day, parse_time, parse_zone};
