/*!
The interface between the engine and the modules that tasks call.

A module is a struct of parameters and one function. It runs on the jump host, looks at the node,
changes what differs, and reports.

- [`Module`] is the trait that a module implements. `#[derive(Params)]` turns its fields into a
  [`Signature`], which checks a task's arguments and feeds `refit doc`. [`register!`] adds the module
  to the catalogue as a [`Definition`].
- [`Traits`] is what a module declares before it runs, for example that it needs no host or runs
  only once. The engine reads these, and so knows no module by name.
- [`Context`] is what a running module works with. It reaches the node, runs commands, and has the
  gate for check mode, [`Context::change`]. The engine stands behind it as two traits: [`Engine`] for
  hosts, variables and signals, and [`Journal`] for work that a resumed run must not repeat.
- [`Outcome`] and [`Failure`] are what a module returns. Their values become the task's result. A
  module that changes the run itself, by setting facts or adding a host, also returns an [`Effect`],
  which the engine applies.
- [`RunScoped`] is state that modules keep for a whole run. At the end it is given a [`RunEnd`], with
  the failures that counted and the run's own command, an [`Invocation`].
- [`job`] has what a task with `async` and `poll: 0` shares with `async_status`.
- [`Modules`] finds the [`Definition`] for a name. If refit lacks the module, the definition runs
  Ansible's Python module on the node, or its action plugin on the jump host, and turns the reply into
  the same [`Outcome`]. A native module hands over in that way when it lacks a parameter.
*/

mod catalogue;
mod coerce;
mod context;
mod defaults;
mod definition;
mod effect;
mod hand_over;
mod invocation;
pub mod job;
mod journal;
mod outcome;
mod params;
mod paths;
mod pattern;
mod printed;
mod process;
mod python;
mod reported_file;
mod resolve;
mod run_end;
mod run_state;
mod scratch;
mod tools;
mod traits;

pub use catalogue::{all, find, traits_of};
pub use coerce::{FromParam, ParamKind, spellings};
pub use context::{Context, Engine, Reporter};
pub use definition::{Definition, Module};
pub use effect::{Effect, EffectKind, NewHost, Stats};
pub use hand_over::{lacked_unless, lacked_value};
#[doc(hidden)]
pub use inventory;
pub use invocation::{Flag, FlagKind, FlagValue, Invocation};
pub use job::Detaching;
pub use journal::{EditedFile, GeneratedName, Journal, Purpose, Ticket};
pub use outcome::{Cause, Failure, HIDES_RESULT, ModuleResult, Outcome};
pub use params::{Param, ParamError, Params, Signature, take_param};
pub use printed::OutputUse;
pub use process::Ran;
pub use python::connection::{ConnectionPlugin, ConnectionPlugins, ConnectionSettings};
pub use refit_derive::{Choice, Params};
pub use reported_file::ReportedFile;
pub use resolve::Modules;
pub use run_end::{RunEnd, TaskFailure};
pub use run_state::{RunScoped, RunState};
pub use scratch::Scratch;
pub use tools::{Arguments, one_line};
pub use traits::{Collection, ParamRole, Traits, Unsliceable, Work};
