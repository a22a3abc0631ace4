use std::net::IpAddr;
use std::time::{Duration, Instant};

use refit_host::{Host, HostError};
use refit_module::{Choice, Context, Failure, FromParam, Module, ModuleResult, Outcome, Params};
use refit_template::regex::{Flags, Pattern, compile};
use refit_value::map;
use refit_value::{Map, Value};

use crate::files::shared::NodeFile;

/// The most of a server's greeting that is searched.
const LONGEST_GREETING: usize = 1 << 20;

/// Waits for a port, a file, or some time.
#[derive(Params)]
pub struct WaitFor {
    /// The name or address to connect to, from the node.
    #[param(default = "127.0.0.1")]
    host: String,
    /// The port to watch.
    port: Option<u16>,
    /// The file to watch.
    path: Option<String>,
    /// What to wait for. `drained` means that the port has no connections left.
    #[param(default = "started")]
    state: State,
    /// What the file or the server's greeting must contain.
    search_regex: Option<String>,
    /// The longest wait.
    #[param(default = 300)]
    timeout: Duration,
    /// The pause before the first look.
    #[param(default = 0)]
    delay: Duration,
    /// The pause between looks.
    #[param(default = 1)]
    sleep: Duration,
    /// The longest wait for one connection.
    #[param(default = 5)]
    connect_timeout: Duration,
    /// The TCP states that count as a connection, for `drained`.
    #[param(default = "ESTABLISHED,FIN_WAIT1,FIN_WAIT2,SYN_RECV,SYN_SENT,TIME_WAIT")]
    active_connection_states: Vec<String>,
    /// Addresses whose connections do not count, for `drained`.
    exclude_hosts: Vec<String>,
    /// The message to fail with.
    msg: Option<String>,
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
enum State {
    Absent,
    Drained,
    Present,
    Started,
    Stopped,
}

/// In the kernel's order, from 1.
const TCP_STATES: [&str; 6] =
    ["ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT"];

refit_module::register!(WaitFor);

impl Module for WaitFor {
    const NAMES: &[&str] = &["ansible.builtin.wait_for"];
    const SUPPORTS_CHECK: bool = false;

    fn lacks(arguments: &Map) -> Option<String> {
        arguments.get("state").filter(|state| state.as_str() == Some("drained"))?;
        let given = ["host", "exclude_hosts"].into_iter().filter_map(|name| arguments.get(name));
        let mut hosts =
            given.filter(|it| !it.is_null()).filter_map(Vec::<String>::from_param).flatten();
        hosts.any(|host| address(&host).is_err()).then(|| "host names with `state: drained`".into())
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        self.check()?;
        let path = self.path.as_ref().map(|path| cx.path(path)).transpose()?;
        let pattern =
            self.search_regex.as_ref().map(|it| compile(it, Flags::MULTILINE)).transpose()?;
        let started = Instant::now();
        cx.sleep(self.delay)?;
        let matched = loop {
            if let Some(matched) = self.look(cx, path.as_deref(), pattern.as_ref())? {
                break matched;
            }
            let left = self.timeout.saturating_sub(started.elapsed());
            if left.is_zero() {
                let message = self.msg.clone().unwrap_or_else(|| self.complaint(path.as_deref()));
                return Err(Failure::new(message).with("elapsed", started.elapsed().as_secs()));
            }
            cx.sleep(self.sleep.max(Duration::from_millis(50)).min(left))?;
        };
        let outcome = Outcome::unchanged().with_all(matched).with_all(map! {
            "state" => self.state.as_str(),
            "port" => self.port,
            "search_regex" => self.search_regex,
            "path" => path.as_ref(),
            "elapsed" => started.elapsed().as_secs(),
        });
        let file =
            path.map(|path| NodeFile::inspect(cx, &path, NodeFile::FOLLOWING)).transpose()?;
        Ok(outcome.with_all(file.map(|file| file.values()).unwrap_or_default()))
    }
}

fn address(text: &str) -> Result<IpAddr, Failure> {
    let problem = || Failure::new(format!("state=drained needs an address, not the name {text}"));
    text.replace("localhost", "127.0.0.1").parse().map_err(|_| problem())
}

impl WaitFor {
    fn check(&self) -> Result<(), Failure> {
        let unknown =
            self.active_connection_states.iter().find(|it| !TCP_STATES.contains(&it.as_str()));
        Err(Failure::new(match (self.port, &self.path, self.state, unknown) {
            (Some(_), Some(_), ..) => {
                "port and path parameter can not both be passed to wait_for".into()
            }
            (_, Some(_), State::Stopped | State::Drained, _) => format!(
                "state={} should only be used for checking a port in the wait_for module",
                self.state.as_str()
            ),
            (.., Some(state)) => format!("unknown active_connection_state ({state}) defined"),
            _ => return Ok(()),
        }))
    }

    /// The groups of `search_regex`, once the wait is over.
    fn look(
        &self,
        cx: &Context<'_>,
        path: Option<&str>,
        pattern: Option<&Pattern>,
    ) -> Result<Option<Map>, Failure> {
        let host = cx.host()?;
        let wants_it = matches!(self.state, State::Present | State::Started);
        let is_there = match (path, self.port, pattern.filter(|_| wants_it)) {
            (Some(path), _, Some(pattern)) => {
                let content = unless_failed(host.read(path))?;
                return content.map_or(Ok(None), |content| Self::groups(pattern, &content));
            }
            (Some(path), _, None) => host.stat(path)?.is_some(),
            (_, Some(port), _) if self.state == State::Drained => {
                self.has_connections(&*host, port)?
            }
            (_, Some(port), Some(pattern)) => return self.greeting(&*host, port, pattern),
            (_, Some(port), None) => {
                unless_failed(host.connect(&self.host, port, self.connect_timeout))?.is_some()
            }
            (None, None, _) => cx.sleep(self.timeout).map(|()| wants_it)?,
        };
        let nothing =
            map! { "match_groups" => Vec::<Value>::new(), "match_groupdict" => Map::new() };
        Ok((is_there == wants_it).then_some(nothing))
    }

    fn greeting(
        &self,
        host: &dyn Host,
        port: u16,
        pattern: &Pattern,
    ) -> Result<Option<Map>, Failure> {
        let Some(mut socket) = unless_failed(host.connect(&self.host, port, self.connect_timeout))?
        else {
            return Ok(None);
        };
        socket
            .set_read_timeout(Some(self.connect_timeout.min(self.timeout)))
            .map_err(HostError::from)?;
        let (mut heard, mut buffer, started) = (Vec::new(), [0; 4096], Instant::now());
        while heard.len() < LONGEST_GREETING && started.elapsed() < self.timeout {
            let Ok(count @ 1..) = socket.read(&mut buffer) else { break };
            heard.extend(&buffer[..count]);
            if let Some(matched) = Self::groups(pattern, &heard)? {
                return Ok(Some(matched));
            }
        }
        Ok(None)
    }

    fn has_connections(&self, host: &dyn Host, port: u16) -> Result<bool, Failure> {
        let watched = address(&self.host)?;
        let excluded =
            self.exclude_hosts.iter().map(|host| address(host)).collect::<Result<Vec<_>, _>>()?;
        let mut tables = host.read("/proc/net/tcp")?;
        tables.extend(unless_failed(host.read("/proc/net/tcp6"))?.unwrap_or_default());
        let counts = |line: &str| {
            let mut fields = line.split_whitespace().skip(1);
            let (local, remote) = (endpoint(fields.next()?)?, endpoint(fields.next()?)?);
            let state =
                TCP_STATES.get(usize::from_str_radix(fields.next()?, 16).ok()?.checked_sub(1)?)?;
            Some(
                local.1 == port
                    && (watched.is_unspecified() || watched == local.0)
                    && !excluded.contains(&remote.0)
                    && self.active_connection_states.iter().any(|active| active == state),
            )
        };
        Ok(String::from_utf8_lossy(&tables).lines().any(|line| counts(line) == Some(true)))
    }

    fn groups(pattern: &Pattern, bytes: &[u8]) -> Result<Option<Map>, Failure> {
        let text = String::from_utf8_lossy(bytes);
        Ok(pattern.search(&text)?.map(|found| {
            let by_name = pattern.group_names().map(|(name, number)| (name, found.group(number)));
            let in_order = (1..=pattern.group_count()).map(|number| found.group(number));
            map! {
                "match_groups" => in_order.collect::<Value>(),
                "match_groupdict" => by_name.collect::<Map>(),
            }
        }))
    }

    fn complaint(&self, path: Option<&str>) -> String {
        let place = path.map_or_else(
            || format!("{}:{}", self.host, self.port.unwrap_or_default()),
            str::to_owned,
        );
        let awaited = match (self.state, &self.search_regex, path) {
            (State::Drained, ..) => format!("{place} to drain"),
            (State::Absent | State::Stopped, _, None) => format!("{place} to stop."),
            (State::Absent | State::Stopped, ..) => format!("{place} to be absent."),
            (_, Some(pattern), _) => format!("search string {pattern} in {place}"),
            (_, None, Some(_)) => format!("file {place}"),
            (_, None, None) => place,
        };
        format!("Timeout when waiting for {awaited}")
    }
}

/// A failed system call means "not yet". Losing the node does not.
fn unless_failed<T>(result: Result<T, HostError>) -> Result<Option<T>, HostError> {
    match result {
        Err(HostError::File(_)) => Ok(None),
        other => other.map(Some),
    }
}

/// An address as /proc/net/tcp writes it: in hexadecimal, each word of four bytes reversed.
fn endpoint(text: &str) -> Option<(IpAddr, u16)> {
    let (address, port) = text.split_once(':')?;
    let mut bytes = hex::decode(address).ok()?;
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    let v4 = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
    let address = v4.or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok()?;
    Some((address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}
