//! All hosts and groups as one value, on their way to a plugin and back.

use refit_config::Config;
use refit_value::source::Diagnostic;
use refit_value::{Map, Value, map};

use super::as_sent;
use crate::formats::MAX_HOSTS;
use crate::graph::Graph;

pub fn of(graph: &Graph) -> Value {
    let members = graph.groups.values().map(|group| group.hosts.iter().copied());
    describe(graph, 0..graph.hosts.len(), members)
}

/// All the groups, as if there were no other hosts than these. Its size does not grow with the rest.
pub fn with_only(graph: &Graph, hosts: &[usize]) -> Value {
    let mut members = vec![Vec::new(); graph.groups.len()];
    for &host in hosts {
        for &group in &graph.hosts[host].groups {
            members[group].push(host);
        }
    }
    describe(graph, hosts.iter().copied(), members.into_iter().map(Vec::into_iter))
}

/// `members` has the hosts of each group.
fn describe(
    graph: &Graph,
    hosts: impl Iterator<Item = usize>,
    members: impl Iterator<Item = impl Iterator<Item = usize>>,
) -> Value {
    let hosts = hosts.map(|host| {
        map! { "name" => graph.name_of_host(host), "vars" => as_sent(&graph.hosts[host].variables) }
    });
    let groups = graph.groups.iter().zip(members).map(|((name, group), members)| {
        let children = group.children.iter().map(|child| graph.name_of_group(*child));
        map! {
            "name" => name,
            "vars" => as_sent(&group.variables),
            "priority" => group.priority,
            "hosts" => members.map(|host| graph.name_of_host(host)).collect::<Value>(),
            "children" => children.collect::<Value>(),
        }
    });
    map! { "hosts" => hosts.collect::<Value>(), "groups" => groups.collect::<Value>() }.into()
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
