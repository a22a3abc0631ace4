//! The arguments of a filter, test, lookup or method, bound as Python binds them.

use refit_value::{Text, Value};

use super::Result;
use super::context::Context;
use super::object::Object;

pub type Function = fn(Call<'_>) -> Result<Object>;

/// For a filter, test or method, the subject is the first positional argument.
#[derive(Clone)]
pub struct Call<'a> {
    pub cx: Context<'a>,
    pub positional: Vec<Object>,
    pub named: Vec<(Text, Object)>,
}

impl<'a> Call<'a> {
    pub fn new(cx: Context<'a>, positional: Vec<Object>) -> Self {
        Self { cx, positional, named: Vec::new() }
    }

    /// Matches the arguments to parameters, and refuses any that are left over.
    pub fn bind<const N: usize>(mut self, names: [&'static str; N]) -> Result<[Argument<'a>; N]> {
        let given = self.positional.len();
        let bound = self.take(names);
        if !self.positional.is_empty() {
            return Err(invalid!("takes at most {N} arguments, but {given} were given"));
        }
        self.no_more_named()?;
        Ok(bound)
    }

    /// The argument of a function that has just one.
    pub fn only(self) -> Result<Argument<'a>> {
        self.bind(["value"]).map(|[value]| value)
    }

    /// Removes the leading parameters, and leaves the other arguments.
    pub fn take<const N: usize>(&mut self, names: [&'static str; N]) -> [Argument<'a>; N] {
        names.map(|name| {
            if self.positional.is_empty() {
                return self.option(name);
            }
            Argument { cx: self.cx, name, given: Some(self.positional.remove(0)) }
        })
    }

    /// Removes an argument that can only be given by name.
    pub fn option(&mut self, name: &'static str) -> Argument<'a> {
        let at = self.named.iter().position(|(given, _)| given.as_str() == name);
        Argument { cx: self.cx, name, given: at.map(|at| self.named.remove(at).1) }
    }

    /// Removes the remaining positional arguments.
    pub fn rest(&mut self) -> Vec<Argument<'a>> {
        let cx = self.cx;
        self.positional.drain(..).map(|given| Argument::new(cx, given)).collect()
    }

    /// Like [`Self::rest`], once every named argument has been taken.
    pub fn finish(mut self) -> Result<Vec<Argument<'a>>> {
        self.no_more_named()?;
        Ok(self.rest())
    }

    fn no_more_named(&self) -> Result<()> {
        match self.named.first() {
            Some((name, _)) => Err(invalid!("got an unexpected keyword argument '{name}'")),
            None => Ok(()),
        }
    }

    pub fn is_trusted(&self) -> bool {
        let named = self.named.iter().map(|(_, argument)| argument);
        self.positional.iter().chain(named).all(Object::is_trusted)
    }

    /// These arguments, applied to another subject.
    pub fn on(&self, subject: Object) -> Self {
        let positional = std::iter::once(subject).chain(self.positional.iter().cloned()).collect();
        Self { cx: self.cx, positional, named: self.named.clone() }
    }
}

#[derive(Clone)]
pub struct Argument<'a> {
    pub cx: Context<'a>,
    name: &'static str,
    pub given: Option<Object>,
}

impl<'a> Argument<'a> {
    pub fn new(cx: Context<'a>, given: Object) -> Self {
        Self { cx, name: "value", given: Some(given) }
    }

    /// Nothing if the argument is absent or `None`.
    pub fn optional(&self) -> Option<&Self> {
        (!matches!(self.given, None | Some(Object::None))).then_some(self)
    }

    /// The argument, which may be undefined.
    pub fn raw(&self) -> Result<Object> {
        self.given.clone().ok_or_else(|| invalid!("the argument '{}' is missing", self.name))
    }

    pub fn object(&self) -> Result<Object> {
        self.raw()?.defined()
    }

    /// The argument, if it is a list or a dict. The error goes on from `complaint` to name its type.
    pub fn container(&self, complaint: &str) -> Result<Object> {
        self.such_that(|it| matches!(it, Object::List(_) | Object::Dict(_)), complaint)
    }

    /// The argument, if it `fits`. The error goes on from `complaint` to name its type.
    pub fn such_that(&self, fits: fn(&Object) -> bool, complaint: &str) -> Result<Object> {
        let object = self.object()?;
        if fits(&object) {
            Ok(object)
        } else {
            Err(invalid!("{complaint}, not {}", object.type_name()))
        }
    }

    pub fn value(&self) -> Result<Value> {
        self.raw()?.to_value(self.cx)
    }

    /// The argument, which must be a string.
    pub fn text(&self) -> Result<Text> {
        let object = self.object()?;
        object.as_text(self.cx).ok_or_else(|| self.mistyped("a string", &object))
    }

    /// Python's `str()` of the argument.
    pub fn string(&self) -> Result<Text> {
        self.raw()?.string(self.cx)
    }

    pub fn string_or(&self, default: &str) -> Result<Text> {
        self.optional().map_or_else(|| Ok(default.into()), Self::string)
    }

    pub fn int(&self) -> Result<i64> {
        let object = self.object()?;
        object.as_int().ok_or_else(|| match object {
            Object::Big(_) => invalid!("'{}' is too large", self.name),
            _ => self.mistyped("an integer", &object),
        })
    }

    /// An integer of any size.
    pub fn integer(&self) -> Result<num_bigint::BigInt> {
        let object = self.object()?;
        object.as_integer().ok_or_else(|| self.mistyped("an integer", &object))
    }

    pub fn int_or(&self, default: i64) -> Result<i64> {
        self.optional().map_or(Ok(default), Self::int)
    }

    /// An integer, with negative ones as zero.
    pub fn size(&self) -> Result<usize> {
        Ok(self.int()?.try_into().unwrap_or(0))
    }

    pub fn size_or(&self, default: usize) -> Result<usize> {
        self.optional().map_or(Ok(default), Self::size)
    }

    /// A count for which absent or negative means no limit.
    pub fn limit(&self) -> Result<usize> {
        Ok(self.int_or(-1)?.try_into().unwrap_or(usize::MAX))
    }

    pub fn float(&self) -> Result<f64> {
        let object = self.object()?;
        object.as_float().ok_or_else(|| self.mistyped("a number", &object))
    }

    pub fn flag(&self) -> Result<bool> {
        self.flag_or(false)
    }

    pub fn flag_or(&self, default: bool) -> Result<bool> {
        self.given.as_ref().map_or(Ok(default), |given| given.truth(self.cx))
    }

    /// A lookup's switch, which may be written as text such as `yes`.
    pub fn switch(&self) -> Result<bool> {
        let Some(value) = self.optional().map(Self::value).transpose()? else { return Ok(false) };
        value.to_bool().ok_or_else(|| invalid!("'{}' must be a boolean", self.name))
    }

    /// A lookup's count, which may be written as text.
    pub fn count_or(&self, default: usize) -> Result<usize> {
        let Some(value) = self.optional().map(Self::value).transpose()? else { return Ok(default) };
        let count = value.to_int().and_then(|count| count.try_into().ok());
        count.ok_or_else(|| {
            invalid!("'{}' has an invalid value: it must be a whole number", self.name)
        })
    }

    /// What a `for` over the argument would visit.
    pub fn items(&self) -> Result<Vec<Object>> {
        self.raw()?.items(self.cx)
    }

    /// The entries of the argument, which must be a dict.
    pub fn entries(&self) -> Result<Vec<(Value, Object)>> {
        match self.object()? {
            Object::Dict(dict) => Ok(dict.entries(self.cx)),
            other => Err(self.mistyped("a dictionary", &other)),
        }
    }

    pub fn mistyped(&self, wanted: &str, found: &Object) -> super::TemplateError {
        invalid!("'{}' must be {wanted}, not {}", self.name, found.type_name())
    }
}
