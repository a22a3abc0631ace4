//! Calls to the API server that ride out its restarts. Each may reach the server more than once.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use refit_host::Captured;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::cause::{self, Clue};
use super::direct::{self, DEPLOYMENTS, Deployments, NODES};
use super::kubectl::{Call, Fault, Kubectl};
use super::objects::{Budget, ConfigMap, Node, Pod, Workload};
use super::program::in_parallel;
use super::selector::{LabelSelector, query};
use super::wait::{Observer, Wait};
use super::{KubeError, Refusal};

const SHORT_CALL: Duration = Duration::from_secs(20);
const LONG_CALL: Duration = Duration::from_secs(90);
/// A server that has just started may not know a token yet.
const LOGIN_GRACE: Duration = Duration::from_secs(10);
const PAGE: usize = 500;
const BUDGETS: &str = "/apis/policy/v1/poddisruptionbudgets";

#[derive(Clone, Copy)]
pub struct Api<'a> {
    pub kubectl: &'a Kubectl,
    pub observer: &'a dyn Observer,
    /// How long a call is retried while no API server answers.
    pub patience: Duration,
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(default)]
    metadata: PageMeta,
    items: Option<Vec<T>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMeta {
    resource_version: String,
    r#continue: String,
}

impl<'a> Api<'a> {
    /// For callers that retry by themselves, or can do without an answer.
    pub fn impatient(self) -> Self {
        Self { patience: Duration::ZERO, ..self }
    }

    /// Why the path gives no answer within seconds, if it does not. `options` are kubectl's.
    pub fn silence_at(self, path: &str, options: &[&str]) -> Result<Option<String>, KubeError> {
        let question = [&["get", "--raw", path, "--request-timeout=5s"], options].concat();
        match self.impatient().run(&question, Duration::from_secs(15)) {
            Err(KubeError::Stopped) => Err(KubeError::Stopped),
            Err(KubeError::Unavailable(causes)) => Ok(Some(causes.join("; "))),
            answer => Ok(answer.err().map(|error| error.to_string())),
        }
    }

    pub fn wait(self, what: impl Into<String>, timeout: Duration) -> Wait<'a> {
        Wait::new(self.observer, what, timeout)
    }

    fn call(self, call: &Call<'_>) -> Result<Captured, KubeError> {
        let mut answer = Err(KubeError::Stopped);
        let mut unauthorized_since = None;
        let reached = RefCell::new(Vec::new());
        let explain =
            || -> Vec<Clue> { reached.borrow().iter().flat_map(cause::of_machine).collect() };
        let waited =
            self.wait("the API server", self.patience).explained_by(&explain).until(|| {
                match self.kubectl.attempt(call) {
                    Ok(given) => answer = given,
                    Err(outage)
                        if outage.fault == Fault::Misconfigured || self.patience.is_zero() =>
                    {
                        answer = Err(KubeError::Unavailable(outage.causes));
                    }
                    Err(outage) if outage.fault == Fault::Unauthorized => {
                        if unauthorized_since.get_or_insert_with(Instant::now).elapsed()
                            < LOGIN_GRACE
                        {
                            return Ok(outage.causes);
                        }
                        answer = Err(KubeError::Unauthorized(outage.causes));
                    }
                    Err(outage) => {
                        unauthorized_since = None;
                        reached.replace(outage.reached);
                        return Ok(outage.causes);
                    }
                }
                Ok(Vec::new())
            });
        waited.and(answer)
    }

    /// Any kubectl command that is safe to repeat.
    pub fn run(self, arguments: &[&str], timeout: Duration) -> Result<Captured, KubeError> {
        self.call(&Call { arguments, stdin: &[], timeout })
    }

    fn read<T: DeserializeOwned>(self, path: &str, timeout: Duration) -> Result<T, KubeError> {
        let answer = self.run(&["get", "--raw", path], timeout)?;
        serde_json::from_slice(&answer.stdout).map_err(|error| KubeError::unreadable(path, error))
    }

    pub fn get<T: DeserializeOwned>(self, path: &str) -> Result<Option<T>, KubeError> {
        unless_absent(self.read(path, SHORT_CALL))
    }

    pub fn list<T: DeserializeOwned>(self, path: &str) -> Result<Vec<T>, KubeError> {
        self.list_with_version(path).map(|(items, _)| items)
    }

    fn list_with_version<T: DeserializeOwned>(
        self,
        path: &str,
    ) -> Result<(Vec<T>, String), KubeError> {
        let all = || {
            let mut items = Vec::new();
            let listed = self.read_pages(path, |item| {
                items.push(item);
                Ok(())
            });
            listed.map(|version| (items, version))
        };
        match all() {
            // The API was away between two pages for longer than etcd keeps its history.
            Err(error) if error.refusal() == Some(Refusal::Expired) => all(),
            other => other,
        }
    }

    /// Lists a page at a time, and holds no more than that. The query may begin with a `limit`.
    pub fn for_each<T: DeserializeOwned>(
        self,
        path: &str,
        visit: impl FnMut(T) -> Result<(), KubeError>,
    ) -> Result<(), KubeError> {
        self.read_pages(path, visit).map(drop)
    }

    /// Returns the list's resource version.
    fn read_pages<T: DeserializeOwned>(
        self,
        path: &str,
        mut visit: impl FnMut(T) -> Result<(), KubeError>,
    ) -> Result<String, KubeError> {
        let first = match path.split_once('?') {
            Some((_, query)) if query.starts_with("limit=") => path.to_owned(),
            Some(_) => format!("{path}&limit={PAGE}"),
            None => format!("{path}?limit={PAGE}"),
        };
        let mut next = first.clone();
        loop {
            let page = self.kubectl.directly(|connection| connection.read(&next));
            let page: Page<T> = page.map_or_else(|| self.read(&next, LONG_CALL), Ok)?;
            self.kubectl.shortcuts.note_length(path, page.items.as_ref().map_or(0, Vec::len));
            page.items.into_iter().flatten().try_for_each(&mut visit)?;
            if page.metadata.r#continue.is_empty() {
                return Ok(page.metadata.resource_version);
            }
            let token = utf8_percent_encode(&page.metadata.r#continue, NON_ALPHANUMERIC);
            next = format!("{first}&continue={token}");
        }
    }

    /// The objects that have the selector's plain labels. Its expressions are left to the caller.
    pub fn labelled<T: DeserializeOwned>(
        self,
        root: &str,
        namespace: &str,
        resource: &str,
        selector: &LabelSelector,
    ) -> Result<Vec<T>, KubeError> {
        self.list(&format!(
            "{root}/namespaces/{namespace}/{resource}?{}",
            query(&selector.match_labels)
        ))
    }

    pub fn create(self, collection: &str, object: &Value) -> Result<(), KubeError> {
        self.send("create", collection, object)
    }

    pub fn replace(self, path: &str, object: &Value) -> Result<(), KubeError> {
        self.send("replace", path, object)
    }

    fn send(self, verb: &str, path: &str, object: &Value) -> Result<(), KubeError> {
        let (arguments, body) = (&[verb, "--raw", path, "-f", "-"], object.to_string());
        self.call(&Call { arguments, stdin: body.as_bytes(), timeout: SHORT_CALL }).map(drop)
    }

    /// Deleting what is absent succeeds.
    pub fn delete(self, path: &str) -> Result<(), KubeError> {
        unless_absent(self.run(&["delete", "--raw", path], SHORT_CALL)).map(drop)
    }

    /// Applies the merge patch that `decide` makes of the Node, deciding again if the Node changed
    /// in between. Tells whether there was a patch.
    pub fn patch_node(
        self,
        name: &str,
        mut decide: impl FnMut(&Node) -> Option<Value>,
    ) -> Result<bool, KubeError> {
        let mut was_sent = false;
        loop {
            let node = self.node(name)?;
            let Some(mut patch) = decide(&node) else { return Ok(was_sent) };
            patch["metadata"]["resourceVersion"] = node.metadata.resource_version.into();
            let patch = patch.to_string();
            let arguments = [
                "patch",
                "node",
                name,
                "--type=merge",
                "--field-manager=refit",
                "-ojson",
                "-p",
                &patch,
            ];
            match self.run(&arguments, SHORT_CALL) {
                Err(error) if error.refusal() == Some(Refusal::Conflict) => was_sent = true,
                other => {
                    if let Ok(patched) = serde_json::from_slice(&other?.stdout) {
                        self.kubectl.seen.note(&patched);
                    }
                    return Ok(true);
                }
            }
            self.observer.sleep(Duration::from_millis(100))?;
        }
    }

    pub fn node(self, name: &str) -> Result<Node, KubeError> {
        self.get(&format!("/api/v1/nodes/{name}"))?
            .inspect(|node| self.kubectl.seen.note(node))
            .ok_or_else(|| KubeError::UnknownNode(name.to_owned()))
    }

    pub fn nodes(self) -> Result<Vec<Node>, KubeError> {
        self.list(NODES).inspect(|nodes| self.kubectl.seen.note_all(nodes))
    }

    /// All Nodes, perhaps with no more than their metadata, readiness, cordon and kubelet's version.
    pub fn nodes_in_brief(self) -> Result<Vec<Node>, KubeError> {
        let is_long = self.kubectl.shortcuts.is_long(NODES);
        let brief = is_long.then(|| self.kubectl.directly(direct::nodes)).flatten();
        brief.inspect(|nodes| self.kubectl.seen.note_all(nodes)).map_or_else(|| self.nodes(), Ok)
    }

    /// Those of all Deployments that are wanted, perhaps without annotations and managed fields.
    pub fn deployments(
        self,
        is_wanted: impl Fn(&Workload) -> bool,
    ) -> Result<Vec<Workload>, KubeError> {
        let shortcuts = &self.kubectl.shortcuts;
        let mut kept = shortcuts.deployments.lock();
        if let Some(copy) = &mut *kept
            && self.kubectl.directly(|connection| copy.catch_up(connection)) == Some(true)
        {
            return Ok(copy.all().filter(|it| is_wanted(it)).cloned().collect());
        }
        *kept = None;
        let (mut listed, version) = self.list_with_version(DEPLOYMENTS)?;
        if shortcuts.is_long(DEPLOYMENTS) {
            *kept = Deployments::new(&listed, &version);
        }
        listed.retain(is_wanted);
        Ok(listed)
    }

    pub fn pods_on(self, node: &str) -> Result<Vec<Pod>, KubeError> {
        self.list(&format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{node}"))
    }

    /// kubeadm's static pods, of every node.
    pub fn control_plane_pods(self) -> Result<Vec<Pod>, KubeError> {
        self.list("/api/v1/namespaces/kube-system/pods?labelSelector=tier%3Dcontrol-plane")
    }

    pub fn api_servers(self) -> Result<Vec<Pod>, KubeError> {
        let mut pods = self.control_plane_pods()?;
        pods.retain(|pod| pod.component() == "kube-apiserver");
        Ok(pods)
    }

    pub fn budgets(self) -> Result<Vec<Budget>, KubeError> {
        self.list(BUDGETS)
    }

    /// At least the budgets of these namespaces.
    pub fn budgets_in<'n>(
        self,
        namespaces: impl IntoIterator<Item = &'n str>,
    ) -> Result<Vec<Budget>, KubeError> {
        let namespaces = Vec::from_iter(BTreeSet::from_iter(namespaces));
        let of_each = |connection: &direct::Connection| {
            let pages = in_parallel(&namespaces, |namespace| {
                connection.read::<Page<Budget>>(&format!(
                    "/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"
                ))
            });
            let pages = pages.into_iter().collect::<Result<Vec<_>, _>>()?;
            Ok(pages.into_iter().filter_map(|page| page.items).flatten().collect())
        };
        let is_long = self.kubectl.shortcuts.is_long(BUDGETS);
        is_long.then(|| self.kubectl.directly(of_each)).flatten().map_or_else(|| self.budgets(), Ok)
    }

    /// A YAML document that kubeadm keeps in kube-system; null if it is not there.
    pub fn stored_configuration(self, name: &str, key: &str) -> Result<Value, KubeError> {
        let path = format!("/api/v1/namespaces/kube-system/configmaps/{name}");
        let stored: ConfigMap = self.get(&path)?.unwrap_or_default();
        stored.data.get(key).map_or(Ok(Value::Null), |text| from_yaml(&path, text))
    }
}

fn unless_absent<T>(result: Result<T, KubeError>) -> Result<Option<T>, KubeError> {
    match result {
        Err(error) if error.refusal() == Some(Refusal::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn from_yaml<T: DeserializeOwned>(what: &str, text: &str) -> Result<T, KubeError> {
    let document = refit_value::yaml::load_data(text)
        .map_err(|error| KubeError::unreadable(what, error.message))?;
    serde_json::to_value(document)
        .and_then(serde_json::from_value)
        .map_err(|error| KubeError::unreadable(what, error))
}
