//! The state of an evaluation: whose variables are in view, what is rendered already, and how much
//! work is left.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use refit_value::{Class, Map, Text, Value, Written};

use super::environment::Consulted;
use super::error::Fault;
use super::eval::{self, Frame};
use super::object::{Dict, Object};
use super::syntax::{self, Mode};
use super::{Hosts, Result, Services, Variable, Variables};

pub const GROUPS: &str = "groups";

/// Loop turns and calls in one evaluation. Building large values counts too.
const MAX_WORK: usize = 20_000_000;
const MAX_STACK_BYTES: usize = 4 << 20;
const MAX_TEXT_BYTES: usize = 128 << 20;
pub const MAX_ITEMS: usize = 4_000_000;

pub fn check_text_size(bytes: usize) -> Result<()> {
    (bytes <= MAX_TEXT_BYTES).then_some(()).ok_or_else(|| limit("makes over 128 MiB of text"))
}

pub fn check_item_count(items: usize) -> Result<()> {
    (items <= MAX_ITEMS).then_some(()).ok_or_else(|| limit("makes a list of over 4 million items"))
}

pub fn limit(what: &'static str) -> super::TemplateError {
    Fault::Limit(what).into()
}

/// Names a set of variables. The default is the step's own.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ScopeId(usize);

#[derive(Clone)]
enum Scope {
    Step,
    Host(Arc<dyn Variables>),
    /// More variables, over those of another scope.
    Extended(Rc<Map>, ScopeId),
}

enum Rendering {
    InProgress,
    /// Holding the source keeps its address, which is the key, from being used again.
    Done(#[expect(dead_code, reason = "only kept alive")] Arc<Written>, Object),
}

pub struct State<'a> {
    pub variables: &'a dyn Variables,
    services: &'a dyn Services,
    scopes: RefCell<Vec<Scope>>,
    host_scopes: RefCell<HashMap<String, ScopeId>>,
    renderings: RefCell<HashMap<(ScopeId, usize), Rendering>>,
    /// Frames that macros refer to. Macros live in frames, so they cannot own them.
    captured: RefCell<Vec<Rc<Frame>>>,
    /// Where the filter or test that is running was called.
    calling: RefCell<Option<Rc<Frame>>>,
    /// Counts results that may differ next time, such as `random`.
    volatile: Cell<usize>,
    saw_omit: Cell<bool>,
    work: Cell<usize>,
    stack_base: Cell<usize>,
}

impl<'a> State<'a> {
    pub fn new(variables: &'a dyn Variables, services: &'a dyn Services) -> Self {
        Self {
            variables,
            services,
            scopes: RefCell::default(),
            host_scopes: RefCell::default(),
            renderings: RefCell::default(),
            captured: RefCell::default(),
            calling: RefCell::default(),
            volatile: Cell::default(),
            saw_omit: Cell::default(),
            work: Cell::default(),
            stack_base: Cell::default(),
        }
    }

    pub fn was_volatile(&self) -> bool {
        self.volatile.get() > 0
    }

    /// Starts an evaluation, with fresh limits.
    pub fn begin(&self) -> Context<'_> {
        self.work.set(0);
        self.stack_base.set(stack_address());
        Context { state: self, scope: ScopeId::default() }
    }
}

/// Measuring the stack, not counting calls, holds for any mix of recursion and in any build.
#[inline(never)]
fn stack_address() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    state: &'a State<'a>,
    pub scope: ScopeId,
}

impl<'a> Context<'a> {
    pub fn services(self) -> &'a dyn Services {
        self.state.services
    }

    /// The step's own variables, whichever scope is in view.
    pub fn step(self) -> &'a dyn Variables {
        self.state.variables
    }

    pub fn in_scope(self, scope: ScopeId) -> Self {
        Self { scope, ..self }
    }

    pub fn extended(self, variables: Map) -> Self {
        self.in_scope(self.add_scope(Scope::Extended(Rc::new(variables), self.scope)))
    }

    pub fn host_scope(self, hosts: &dyn Hosts, name: &str) -> Option<ScopeId> {
        if let Some(known) = self.state.host_scopes.borrow().get(name) {
            return Some(*known);
        }
        let scope = self.add_scope(Scope::Host(hosts.host(name)?));
        self.state.host_scopes.borrow_mut().insert(name.to_owned(), scope);
        Some(scope)
    }

    fn add_scope(self, scope: Scope) -> ScopeId {
        let mut scopes = self.state.scopes.borrow_mut();
        scopes.push(scope);
        ScopeId(scopes.len())
    }

    fn current_scope(self) -> Scope {
        let scopes = self.state.scopes.borrow();
        self.scope.0.checked_sub(1).and_then(|at| scopes.get(at)).cloned().unwrap_or(Scope::Step)
    }

    pub fn is_of_host(self) -> bool {
        matches!(self.current_scope(), Scope::Host(_))
    }

    /// A variable as it is stored, with nothing rendered.
    pub fn stored(self, name: &str) -> Option<Variable> {
        match self.current_scope() {
            Scope::Step => self.state.variables.get(name),
            Scope::Host(variables) => variables.get(name),
            Scope::Extended(own, outer) => match own.get(name) {
                Some(value) => Some(Variable::Value(value.clone())),
                None => self.in_scope(outer).stored(name),
            },
        }
    }

    pub fn names(self) -> Vec<Text> {
        match self.current_scope() {
            Scope::Step => self.state.variables.names(),
            Scope::Host(variables) => variables.names(),
            Scope::Extended(own, outer) => {
                let mut names = self.in_scope(outer).names();
                names.retain(|name| !own.contains_key(name.as_str()));
                names.extend(own.named().map(|(name, _)| name.into()));
                names
            }
        }
    }

    pub fn variable(self, name: &Text) -> Option<Object> {
        if name.as_str() == GROUPS {
            self.step().consulted(Consulted::Groups);
        }
        self.variable_in_expression(name)
    }

    /// An expression says for itself which of the groups it consults.
    pub fn variable_in_expression(self, name: &Text) -> Option<Object> {
        Some(match self.stored(name)? {
            Variable::Value(value) => self.load(&value, Some(name)),
            Variable::Hosts(hosts) => Dict::of_hosts(hosts),
        })
    }

    /// Makes the stored value of the variable or key `name` readable, rendering only its top level.
    /// A failure is kept in the result, and surfaces if that is used.
    pub fn load(self, value: &Value, name: Option<&Text>) -> Object {
        match value {
            Value::Template(written) | Value::Vault(written) => {
                self.rendered(written, matches!(value, Value::Vault(_)), name)
            }
            plain => Object::stored(plain, self.scope, name),
        }
    }

    fn rendered(self, written: &Arc<Written>, encrypted: bool, name: Option<&Text>) -> Object {
        let key = (self.scope, Arc::as_ptr(written).addr());
        let renderings = &self.state.renderings;
        let known = renderings.borrow().get(&key).map(|rendering| match rendering {
            Rendering::Done(_, object) => object.detached(self),
            Rendering::InProgress => {
                // What is built on this failure would succeed if it were reached another way.
                self.mark_volatile();
                Err(Fault::Cycle(written.text.clone()).into())
            }
        });
        let result = known.unwrap_or_else(|| {
            renderings.borrow_mut().insert(key, Rendering::InProgress);
            let volatile = self.state.volatile.get();
            let result = if encrypted {
                self.decrypt(written)
            } else {
                self.render(written).map(Object::into_data)
            };
            renderings.borrow_mut().remove(&key);
            if let Ok(object) = &result
                && volatile == self.state.volatile.get()
            {
                let done = Rendering::Done(Arc::clone(written), object.detached(self)?);
                renderings.borrow_mut().insert(key, done);
            }
            result
        });
        if let (Some(name), Ok(object)) = (name, &result) {
            self.services().evaluated(name, &object.snapshot(self));
        }
        result.unwrap_or_else(|error| error.at(written.position.as_ref()).into())
    }

    pub fn decrypt(self, written: &Written) -> Result<Object> {
        let plain = self
            .services()
            .decrypt(&written.text)
            .map_err(|why| Fault::Undecryptable { why, vault_text: written.text.clone() })?;
        Ok(Object::Str(Text::decrypted(plain)))
    }

    /// Renders a template that is written in a YAML string.
    pub fn render(self, written: &Written) -> Result<Object> {
        let position = written.position.as_ref();
        syntax::compile(&written.text, Mode::Inline)
            .and_then(|template| eval::render_inline(self, &template))
            .and_then(Object::defined)
            .map(|result| match result {
                Object::Str(text) => text.of_class(Class::Str).into(),
                other => other,
            })
            .map_err(|error| error.at(position))
    }

    pub fn keep_alive(self, frame: &Rc<Frame>) {
        self.state.captured.borrow_mut().push(Rc::clone(frame));
    }

    pub fn calling_from<T>(self, frame: &Rc<Frame>, call: impl FnOnce() -> T) -> T {
        let outer = self.state.calling.replace(Some(Rc::clone(frame)));
        let result = call();
        self.state.calling.replace(outer);
        result
    }

    pub fn calling_frame(self) -> Option<Rc<Frame>> {
        self.state.calling.borrow().clone()
    }

    /// Keeps whatever is being rendered from being remembered.
    pub fn mark_volatile(self) {
        self.state.volatile.update(|count| count + 1);
    }

    /// `omit` is a text that nothing else can spell, so that it survives inside plain values.
    pub fn omit(self) -> Object {
        self.state.saw_omit.set(true);
        omit_text().into()
    }

    pub fn is_omit(self, value: &Value) -> bool {
        self.may_hold_omit() && value.as_str() == Some(omit_text())
    }

    pub fn may_hold_omit(self) -> bool {
        self.state.saw_omit.get()
    }

    pub fn spend(self, work: usize) -> Result<()> {
        self.state.work.update(|spent| spent.saturating_add(work));
        if self.state.work.get() > MAX_WORK {
            return Err(limit("takes more than 20 million steps"));
        }
        Ok(())
    }

    /// Charges for a value that was just built.
    pub fn account(self, object: Object) -> Result<Object> {
        match &object {
            Object::Str(text) => {
                check_text_size(text.len()).and(self.spend(1 + text.len() / 64))?;
            }
            Object::List(list) => {
                check_item_count(list.len()).and(self.spend(1 + list.len() / 4))?;
            }
            _ => self.spend(1)?,
        }
        Ok(object)
    }

    /// Every recursive function calls this first.
    pub fn descend(self) -> Result<()> {
        if self.state.stack_base.get().abs_diff(stack_address()) > MAX_STACK_BYTES {
            return Err(limit("nests or recurses too deeply"));
        }
        Ok(())
    }
}

pub fn omit_text() -> &'static str {
    static TEXT: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| format!("__omit_place_holder__{:032x}", fastrand::u128(..)));
    &TEXT
}
