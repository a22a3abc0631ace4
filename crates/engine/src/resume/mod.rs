/*!
The journal: records what a run does, and lets `refit resume` go on from there.

A resumed run walks its playbooks from the start, like any run. When a host reaches a task that it
had finished, the journal gives back the saved report and the task is not evaluated. The flow acts on
that report as on a new one, which restores variables, notifications and the inventory. The flow
therefore has no separate path for resuming.

# The interface

| Type | One for each | What the caller does with it |
|---|---|---|
| [`Journal`] | run | Opens it, and finishes it |
| [`PlayJournal`] | play | Gets the same prompt answers and the same order of hosts as before |
| [`HostJournal`] | host in a batch | Reports blocks, failures and notifications |
| [`TaskJournal`] | task | Asks which hosts run the task, and gets a [`SavedTask`] for each |
| [`TaskWriter`], [`StepWriter`] | task on a host, loop item | Records progress and results |
| [`CallJournal`] | call of a module | Hands it to the module, whose commands and edits then happen once |
| [`JobJournal`] | native module with `poll: 0` | The same, for a module that runs on after its task |

# Terms

- An *invocation* is one process that works on the run. The first is 0, and each `refit resume` is
  the next.
- An *ordinal* numbers the tasks that one host has reached, from 1. The journal files everything under
  a host and an ordinal. A task's [`Identity`](format::Identity) confirms that it is still the same task.
- A *step* is one loop item, or the whole of a task that has no loop.
- A *source* is a file or folder on the jump host that a task reads.

# How resume decides

First, [`Past::of`] reads the notes and moves each failed host back: to the task that failed, or to
the start of its block if a `rescue` or an `always` may have undone the block's work. What the host
did after that point is forgotten. If going back could repeat a command or lose work, it refuses and
asks for `--blocks` (see `history::rollbacks`).

Then, whenever a host reaches a task, `decide` puts the task into one [`TaskState`](decide::TaskState):

| State | The journal has | What happens |
|---|---|---|
| `New` | Nothing, or a result that is out of date | The task runs |
| `Retry` | A failed task, or one whose block starts again | It runs again. Finished loop items and edits are kept |
| `Unfinished` | Its start, but no result | It goes on, and attaches to a command that is still on the node |
| `Finished` | Its result | The saved report is used |

A result is out of date if the task, or a variable or source that it read, has changed. A task that
only computes then runs again. For any other, the run stops until the user chooses with `--edited`.
A handler's result is also out of date if a task has notified it since.

Within a task, the notes come in this order. Each `Changing`, `Command` and `Edit` is synced to disk
before the node is touched, so that no change can be missing from the journal.

```text
Began -> [Items] -> for each step { Changing | Command | Edit | Retried ... -> Ended } -> Finished -> [Failed]
```

# The parts

`format` has the stored types, `history` what they add up to, `inputs` the digests of what tasks
read, and `writer` the recording of a running task.
*/

mod choices;
mod decide;
mod first_results;
mod format;
mod history;
mod host;
mod inputs;
mod journal;
mod listing;
mod loop_reports;
mod markers;
mod play;
mod stale;
mod task;
mod writer;

pub use choices::{Assumption, Blocks, Choices, Edited};
pub use decide::SavedTask;
pub use format::{Exact, JobProgress, JournalStore, Note};
pub use history::Past;
pub use host::{FailedBy, HostJournal};
pub use journal::Journal;
pub use loop_reports::LoopReports;
pub use play::PlayJournal;
pub use task::{Placement, TaskJournal};
pub use writer::{CallJournal, JobJournal, RunNotes, StepWriter, TaskWriter};
