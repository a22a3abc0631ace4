//! Variables that are an error to read. Undefined ones would not do, because `default` hides that.

use refit_template::{Variable, Variables};
use refit_value::source::Diagnostic;
use refit_value::{Text, Value};

/// `hostvars` of a host whose vars plugin failed, or whose `host_vars` cannot be read.
pub struct UnloadableHost(pub Diagnostic);

impl Variables for UnloadableHost {
    fn get(&self, name: &str) -> Option<Variable> {
        // The value itself calls that function.
        (name != "undef").then(|| Variable::Value(failing(&self.0.message)))
    }

    fn names(&self) -> Vec<Text> {
        vec!["inventory_hostname".into()]
    }
}

pub fn failing(message: &str) -> Value {
    // The message may quote a plugin, and has to stay inside its quotes.
    let message = message.replace('\'', "\"").replace('\\', "/");
    Value::written(format!("{{{{ undef() | mandatory('{message}') }}}}"), None)
}
