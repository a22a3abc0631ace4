//! A copy of all Deployments, brought up to date by a watch and confirmed by a table.
//!
//! Neither would do alone. A table is current, but its rows have no namespace, labels or generation,
//! and with metadata it is half as large as the list. A watch has all that, but cannot tell a quiet
//! cluster from a server that lags or has another history. So the copy is used only when it agrees
//! with a new table, row for row.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::Connection;
use super::connection::JSON;
use super::table::Table;
use crate::KubeError;
use crate::objects::{Meta, Workload};

pub const DEPLOYMENTS: &str = "/apis/apps/v1/deployments";
/// A watch that needs longer to catch up is no quicker than a new list.
const PATIENCE: Duration = Duration::from_secs(5);
/// A watch begins with all that the server has, and a pause this long marks the end of that. etcd,
/// which serves it if the server has no cache, attends to new watches every 100 ms.
const PAUSE: Duration = Duration::from_millis(200);

pub struct Deployments {
    /// The resource version up to which every change is in the copy.
    version: u64,
    /// By `namespace/name`, which is also the order of a table.
    objects: BTreeMap<String, Workload>,
}

/// What a row and an object both say.
#[derive(PartialEq)]
struct Summary {
    name: String,
    wanted: String,
    available: String,
    images: String,
}

#[derive(Deserialize)]
struct Event {
    r#type: Change,
    object: Workload,
}

/// An `ERROR`, such as 410 Gone, is none of these, and ends the watch.
#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Change {
    Added,
    Modified,
    Deleted,
}

impl Deployments {
    /// From a list, and its resource version.
    pub fn new(listed: &[Workload], version: &str) -> Option<Self> {
        let mut copy = Self { version: version.parse().ok()?, objects: BTreeMap::new() };
        listed.iter().for_each(|deployment| copy.insert(deployment.clone()));
        Some(copy)
    }

    pub fn all(&self) -> impl Iterator<Item = &Workload> {
        self.objects.values()
    }

    /// Tells whether the copy is now current. If not, it is of no more use.
    pub fn catch_up(&mut self, connection: &Connection) -> Result<bool, KubeError> {
        let table = Table::of(connection, DEPLOYMENTS, "None")?;
        let (goal, current) = (version_of(&table.metadata)?, Summary::of_rows(&table)?);
        let agrees = |copy: &Self| copy.all().map(Summary::of).collect::<Vec<_>>() == current;
        if goal <= self.version {
            // An older version is that of an etcd which was restored.
            return Ok(goal == self.version && agrees(self));
        }
        let began = Instant::now();
        let events = watch(connection, self.version)?;
        // A distant or busy server is slow to answer, and pauses for longer too.
        let pause = PAUSE.max(began.elapsed());
        while began.elapsed() < PATIENCE {
            let Event { r#type: change, object } = match events.recv_timeout(pause) {
                Ok(event) => event,
                Err(RecvTimeoutError::Timeout) if agrees(self) => return Ok(true),
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            let version = version_of(&object.metadata)?;
            if version <= goal {
                match change {
                    Change::Added | Change::Modified => self.insert(object),
                    Change::Deleted => drop(self.objects.remove(&object.metadata.id())),
                }
            }
            self.version = version.min(goal);
            if version >= goal {
                return Ok(agrees(self));
            }
        }
        Ok(false)
    }

    fn insert(&mut self, mut deployment: Workload) {
        // These are most of an object's size.
        deployment.metadata.managed_fields = Vec::new();
        deployment.metadata.annotations.clear();
        self.objects.insert(deployment.metadata.id(), deployment);
    }
}

impl Summary {
    fn of(deployment: &Workload) -> Self {
        let Workload { metadata, spec, status } = deployment;
        let images: Vec<_> = spec.template.spec.containers.iter().map(|it| &*it.image).collect();
        Self {
            name: metadata.name.clone(),
            wanted: spec.replicas.to_string(),
            available: status.available_replicas.to_string(),
            images: images.join(","),
        }
    }

    fn of_rows(table: &Table) -> Result<Vec<Self>, KubeError> {
        let (name, ready) = (table.column("Name")?, table.column("Ready")?);
        let (available, images) = (table.column("Available")?, table.column("Images")?);
        let summaries = table.rows.iter().map(|row| Self {
            name: row.text(name),
            // As in `2/3`.
            wanted: row.text(ready).rsplit('/').next().unwrap_or_default().to_owned(),
            available: row.text(available),
            images: row.text(images),
        });
        Ok(summaries.collect())
    }
}

fn version_of(object: &Meta) -> Result<u64, KubeError> {
    object.resource_version.parse().map_err(|it| KubeError::unreadable("a resource version", it))
}

/// The changes after `version`, in order. It returns once the server has accepted the watch.
fn watch(connection: &Connection, version: u64) -> Result<Receiver<Event>, KubeError> {
    let seconds = PATIENCE.as_secs();
    let path = format!("{DEPLOYMENTS}?watch=1&resourceVersion={version}&timeoutSeconds={seconds}");
    let ((opening, opened), (sender, events)) = (mpsc::channel(), mpsc::channel());
    let connection = connection.clone();
    // It ends with the watch, or at the first event that nobody wants.
    let follow = move || match connection.open(&path, JSON) {
        Err(error) => drop(opening.send(error)),
        Ok(response) => {
            drop(opening);
            let lines = BufReader::new(response).lines().map_while(Result::ok);
            let mut events = lines.map_while(|line| serde_json::from_str(&line).ok());
            events.try_for_each(|event| sender.send(event).ok());
        }
    };
    thread::Builder::new().spawn(follow).map_err(|it| KubeError::unreadable(DEPLOYMENTS, it))?;
    opened.recv().ok().map_or(Ok(events), Err)
}
