//! Tests of a registered result.

use crate::Result;
use crate::call::Call;
use crate::object::Object;
use crate::plugins::Table;
use crate::python::dicts::dict;

pub const TESTS: Table = &[
    ("failed", |call| says(call, "failed", true)),
    ("failure", |call| says(call, "failed", true)),
    ("succeeded", |call| says(call, "failed", false)),
    ("success", |call| says(call, "failed", false)),
    ("successful", |call| says(call, "failed", false)),
    ("unreachable", |call| says(call, "unreachable", true)),
    ("reachable", |call| says(call, "unreachable", false)),
    ("skipped", |call| says(call, "skipped", true)),
    ("skip", |call| says(call, "skipped", true)),
    ("timedout", |call| says(call, "timedout", true)),
    ("changed", changed),
    ("change", changed),
    ("started", |call| job_has(call, "started")),
    ("finished", |call| job_has(call, "finished")),
];

fn flag(call: Call<'_>, key: &str) -> Result<Option<bool>> {
    let result = call.only()?;
    dict(&result)?.field(result.cx, key).map(|value| value.truth(result.cx)).transpose()
}

fn says(call: Call<'_>, key: &str, wanted: bool) -> Result<Object> {
    Ok((flag(call, key)?.unwrap_or(false) == wanted).into())
}

fn changed(call: Call<'_>) -> Result<Object> {
    if let Some(changed) = flag(call.clone(), "changed")? {
        return Ok(changed.into());
    }
    let cx = call.cx;
    let Some(Object::List(results)) = dict(&call.only()?)?.field(cx, "results") else {
        return Ok(false.into());
    };
    let mut verdicts = results.iter(cx).map(|result| flag(Call::new(cx, vec![result]), "changed"));
    Ok(verdicts.any(|verdict| matches!(verdict, Ok(Some(true)))).into())
}

/// A task that did not run in the background has started and finished.
fn job_has(call: Call<'_>, key: &str) -> Result<Object> {
    let cx = call.cx;
    let state = flag(call, key)?;
    if state.is_none() {
        cx.services().warn(&format!("the '{key}' test was given a task that is not async"));
    }
    Ok(state.unwrap_or(true).into())
}
