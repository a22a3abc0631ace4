//! All hosts and groups as one value, on their way to a plugin and back.

use refit_config::Config;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value, map};

use super::as_sent;
use crate::formats::MAX_HOSTS;
use crate::graph::Graph;

pub fn of(graph: &Graph) -> Value {
    let hosts = graph.hosts.iter().map(|(name, host)| {
        map! { "name" => name, "vars" => as_sent(&host.variables) }
    });
    map! { "hosts" => hosts.collect::<Value>(), "groups" => groups(graph, true) }.into()
}

/// Enough for a host that is not listed, and as cheap for many hosts as for few.
pub fn without_hosts(graph: &Graph) -> Value {
    map! { "hosts" => Vec::<Value>::new(), "groups" => groups(graph, false) }.into()
}

fn groups(graph: &Graph, with_hosts: bool) -> Value {
    let groups = graph.groups.iter().map(|(name, group)| {
        let hosts = group.hosts.iter().take_while(|_| with_hosts);
        let children = group.children.iter().map(|child| graph.name_of_group(*child));
        map! {
            "name" => name,
            "vars" => as_sent(&group.variables),
            "priority" => group.priority,
            "hosts" => hosts.map(|host| graph.name_of_host(*host)).collect::<Value>(),
            "children" => children.collect::<Value>(),
        }
    });
    groups.collect()
}

/// The graph as a plugin left it. It may have removed hosts and groups that `before` has.
pub fn restore(snapshot: &Value, before: &Graph, config: &Config) -> Result<Graph, Diagnostic> {
    let (hosts, groups) = (items(snapshot, "hosts"), items(snapshot, "groups"));
    if hosts.len() > MAX_HOSTS {
        return Err(Diagnostic::past_limit(format!("it is past the limit of {MAX_HOSTS} hosts")));
    }
    let mut graph = Graph::new(config);
    for entry in hosts {
        let known = before.hosts.get(name(entry)).map(|host| &host.variables);
        let host = graph.add_host(name(entry), None, &Map::new());
        graph.hosts[host].variables = variables(entry, known);
    }
    let indices: Vec<_> = groups.iter().map(|entry| graph.add_group(name(entry))).collect();
    for (entry, &group) in groups.iter().zip(&indices) {
        let known = before.groups.get(name(entry)).map(|group| &group.variables);
        graph.groups[group].variables = variables(entry, known);
        graph.groups[group].priority = entry.get("priority").and_then(Value::to_int).unwrap_or(1);
        for child in items(entry, "children").iter().filter_map(Value::as_str) {
            let child = graph.add_group(child);
            graph.add_child(group, child)?;
        }
    }
    for (entry, &group) in groups.iter().zip(&indices) {
        for host in items(entry, "hosts").iter().filter_map(Value::as_str) {
            let host = graph.add_host(host, None, &Map::new());
            graph.add_member(group, host);
        }
    }
    Ok(graph)
}

/// A value that the plugin left alone stays as it was, so a template keeps its file and line.
fn variables(entry: &Value, before: Option<&Map>) -> Map {
    let returned = entry.get("vars").and_then(Value::as_map).into_iter().flat_map(|it| it.iter());
    let settled = returned.map(|(name, value)| {
        let known = before.and_then(|before| before.get(name));
        let same = known.filter(|known| *known == value && known.type_name() == value.type_name());
        (name, same.unwrap_or(value))
    });
    settled.collect()
}

fn items<'a>(entry: &'a Value, key: &str) -> &'a [Value] {
    entry.get(key).map_or(&[], Value::one_or_many)
}

fn name(entry: &Value) -> &str {
    entry.get("name").and_then(Value::as_str).unwrap_or_default()
}
