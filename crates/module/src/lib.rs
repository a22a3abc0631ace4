//! What a task can do. A module is typed parameters and one function: look, compare, change, report.

mod catalogue;
mod coerce;
mod context;
mod definition;
mod outcome;
mod params;
mod paths;
mod pattern;
mod printed;
mod process;
mod python;
mod resolve;
mod run_state;
mod scratch;
mod ticket;
mod tools;

pub use catalogue::{all, find};
pub use coerce::{FromParam, ParamKind, spellings};
pub use context::{Context, Engine, Reporter};
pub use definition::{Definition, Effect, Module};
#[doc(hidden)]
pub use inventory;
pub use outcome::{Cause, Failure, ModuleResult, Outcome};
pub use params::{Param, ParamError, Params, Signature, take_param};
pub use process::Ran;
pub use refit_derive::{Choice, Params};
pub use resolve::Modules;
pub use run_state::{RunScoped, RunState};
pub use scratch::Scratch;
pub use ticket::{Found, Name, Purpose, Ticket};
pub use tools::{Arguments, one_line};
