/*!
Runs Ansible plays, and resumes a run that stopped.

# The main types

- [`Run`] is what every task of a run shares: the settings, the inventory, the connections, and each
  host's facts and variables. The command line builds one, and loads playbooks with it.
- [`play`] runs the loaded playbooks and returns an [`Ending`], which has the recap and the exit code.
- [`Journal`] records every result through a [`JournalStore`]. A resumed run gets a journal that also
  holds the [`Past`], and gives back the results of the tasks that had finished.
- [`Survey`] reads all that a playbook can reach without running it, for `refit check`.

# Where a task's result goes

1. `flow::walk` goes through a play's sections, blocks and roles with the hosts of one batch.
2. `flow::task` asks the journal which hosts have the task left to do, and runs `step` for each of them
   on a thread. For the other hosts it takes the saved report.
3. `step` runs the task on one host: its loop, `when`, the module, `changed_when`, `failed_when` and
   `until`. The outcome is a `Report`. `step` emits it as an event, which is how it reaches the console
   and the run folder, and then writes it to the journal.
4. `flow::results` acts on each report, new or saved. It applies the module's effect, notifies
   handlers, sets the `register` variable, counts the result for the recap, and fails the host.

# Layers

Each module imports only from those below it in this list, and no files import each other in a circle.

| Module | Job |
|---|---|
| `flow`, `survey`, `direct` | Walk the plays to run them, walk them to check them, or reach a host without a play |
| `step` | Runs one task on one host |
| `resume` | Keeps the journal, and decides what a resumed run skips. Its documentation lists the states |
| `variables` | Ansible's order of precedence, and the magic variables |
| `run` | The state that all of the above share |
| `report`, `ending`, `slice` | A task's result, a run's result, and the rules of `--slice` |

Modules block, and each busy host has a plain thread. The engine knows a module only by its
[`refit_module::Traits`], and changes the run for it only as its [`refit_module::Effect`] says.
*/

mod direct;
mod ending;
mod flow;
mod report;
mod resume;
mod run;
mod slice;
mod step;
mod survey;
mod variables;

pub use direct::{connect, evaluate};
pub use ending::Ending;
pub use flow::{RunRecord, heading_of, hosts_of, outline_of_run, play, tags_of};
pub use resume::{Assumption, Blocks, Choices, Edited, Exact, Journal, JournalStore, Note, Past};
pub use run::{Interrupt, Run, Settings};
pub use slice::Slice;
pub use survey::{Survey, Surveyed};
