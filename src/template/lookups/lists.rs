//! Lookups that rearrange their terms.

use crate::template::Result;
use crate::template::call::Call;
use crate::template::filters::sequences::flatten;
use crate::template::object::Object;
use crate::template::plugins::Table;

pub const LOOKUPS: Table = &[
    ("list", |call| Ok(call.positional.into())),
    ("items", |call| Ok(flat(call)?.into())),
    ("inventory_hostnames", |call| {
        let services = call.cx.services();
        let hosts = services.hosts_matching(&super::text_terms(call)?.join(","));
        Ok(hosts.map_err(|why| invalid!("{why}"))?.into_iter().collect())
    }),
];

fn flat(call: Call<'_>) -> Result<Vec<Object>> {
    flatten(call.cx, call.positional, 1, false)
}
