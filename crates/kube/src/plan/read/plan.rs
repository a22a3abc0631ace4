//! A Plan in the user's files. Each field is taken up, warned about or refused.

use std::time::Duration;

use chrono::NaiveTime;
use refit_config::schedule::{self, Window, WindowError};

use super::field::{Field, LONGEST, Read};
use super::{container, digest, selector};
use crate::plan::spec::{Container, Drain, Plan, Release, SecretMount, Step};
use crate::plan::store::{Source, StoreKind};

const FIELDS: &str = "channel concurrency cordon drain exclusive imagePullSecrets \
    jobActiveDeadlineSecs nodeSelector postCompleteDelay postCompleteLabels prepare \
    priorityClassName secrets serviceAccountName tolerations upgrade version window";
const DRAIN_FIELDS: &str = "deleteEmptydirData deleteLocalData disableEviction force gracePeriod \
    ignoreDaemonSets podSelector skipWaitForDeleteTimeout timeout";
const SECRETS_FOLDER: &str = "/run/system-upgrade/secrets";
/// That of the controller's own manifest.
const DEFAULT_DEADLINE: Duration = Duration::from_mins(15);

pub fn read(object: &Field<'_>) -> Read<Plan> {
    object.allow("apiVersion kind metadata spec status")?;
    let (metadata, spec) = (object.require("metadata")?, object.require("spec")?);
    spec.allow(FIELDS)?;
    let name = metadata.require("name")?;
    name.checked(|name| name.len() <= 63, "at most 63 characters long, to fit in a label")?;
    // Plans run one after another, under the Lease, so each is exclusive anyway.
    spec.optional("exclusive", Field::flag)?;
    if let Some(priority) = spec.get("priorityClassName") {
        priority.warn("has no effect: there is no pod to schedule");
    }
    let prepare = spec.optional("prepare", |field| container::read(field, Step::Prepare))?;
    let upgrade = container::read(&spec.require("upgrade")?, Step::Upgrade)?;
    let is_all_on_node = prepare.iter().chain([&upgrade]).all(Container::runs_on_node);
    if let Some(account) = spec.get("serviceAccountName").filter(|_| !is_all_on_node) {
        account.warn("only counts in the hash: a container gets no token of the account");
    }
    let node_selector = spec.require("nodeSelector").map_err(|error| {
        error.help("without one a Plan selects no node; `nodeSelector: {}` selects all")
    })?;
    let labels = selector::labels(&spec, "postCompleteLabels")?.into_iter();
    Ok(Plan {
        name: name.name()?,
        namespace: metadata.optional("namespace", Field::name)?,
        position: name.position.clone(),
        release: release(&spec)?,
        service_account: spec.or_default("serviceAccountName", Field::text)?,
        digested: digest::read(object, &metadata)?,
        concurrency: concurrency(&spec)?,
        node_selector: selector::read(&node_selector)?,
        tolerations: spec.each("tolerations", selector::toleration)?,
        window: spec.optional("window", window)?,
        secrets: secrets(&spec, is_all_on_node)?,
        pull_secrets: spec.each("imagePullSecrets", |field| {
            field.allow("name")?;
            secret_source(field, true)
        })?,
        prepare,
        upgrade,
        cordon: spec.or_default("cordon", Field::flag)?,
        drain: spec.optional("drain", drain)?,
        deadline: match spec.optional("jobActiveDeadlineSecs", Field::integer)? {
            Some(0) => None,
            Some(seconds @ 1..) => Some(Duration::from_secs(seconds.unsigned_abs()).min(LONGEST)),
            _ => Some(DEFAULT_DEADLINE),
        },
        delay: spec.or_default("postCompleteDelay", Field::duration)?,
        labels: labels
            .map(|(key, field)| Ok((key, field.text()?, field.position.clone())))
            .collect::<Read<_>>()?,
    })
}

fn release(spec: &Field<'_>) -> Read<Release> {
    let version = spec.or_default("version", Field::text)?;
    if !version.is_empty() {
        return Ok(Release::Version(version));
    }
    let channel = spec.get("channel").ok_or_else(|| spec.error("needs `version` or `channel`"))?;
    (url::Url::parse(&channel.text()?).ok())
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .map(|url| Release::Channel(url, channel.position.clone()))
        .ok_or_else(|| channel.error("must be an http or https URL"))
}

fn concurrency(spec: &Field<'_>) -> Read<usize> {
    let Some(field) = spec.get("concurrency") else {
        spec.warn("has no `concurrency`: the controller would run on no node, and refit takes 1");
        return Ok(1);
    };
    let count = field.count()?;
    if count == 0 {
        field.warn("is 0, so the Plan begins on no node");
    }
    Ok(count)
}

fn secret_source(field: &Field<'_>, is_optional: bool) -> Read<Source> {
    let (name, position) = (field.require("name")?.name()?, field.position.clone());
    Ok(Source { kind: StoreKind::Secret, name, is_optional, position })
}

fn secrets(spec: &Field<'_>, is_all_on_node: bool) -> Read<Vec<SecretMount>> {
    let mut taken = Vec::new();
    spec.each("secrets", |field| {
        field.allow("name path ignoreUpdates defaultMode")?;
        let source = secret_source(field, field.or_default("ignoreUpdates", Field::flag)?)?;
        let path = (field.optional("path", |path| path.path_below(SECRETS_FOLDER))?)
            .filter(|_| field.or_default("path", Field::text).is_ok_and(|path| !path.is_empty()))
            .unwrap_or_else(|| format!("{SECRETS_FOLDER}/{}", source.name));
        let mode = field.optional("defaultMode", Field::count)?.unwrap_or(0o644);
        if mode > 0o777 {
            let error = field.require("defaultMode")?.error("is more than 0777");
            return Err(error.help("write an octal mode with its leading zero"));
        }
        let secret = SecretMount { source, path, mode };
        let place = secret.path_on_node().unwrap_or(&secret.path).to_owned();
        if matches!(place.as_str(), "/" | "/host") || taken.contains(&place) {
            return Err(field.error("needs a `path` of its own"));
        }
        taken.push(place);
        if is_all_on_node && secret.path_on_node().is_none() {
            field.warn("is not below /host, so a `chroot /host` command does not find it");
        }
        Ok(secret)
    })
}

fn drain(field: &Field<'_>) -> Read<Drain> {
    field.allow(DRAIN_FIELDS)?;
    let [emptydir, local] = ["deleteEmptydirData", "deleteLocalData"].map(|name| field.get(name));
    if emptydir.is_some() && local.is_some() {
        return Err(field.error("has both `deleteEmptydirData` and `deleteLocalData`"));
    }
    if field.optional("ignoreDaemonSets", Field::flag)? == Some(false) {
        field.require("ignoreDaemonSets")?.warn("has no effect: DaemonSets' pods always stay");
    }
    let grace_period = field.optional("gracePeriod", Field::integer)?;
    Ok(Drain {
        timeout: field.optional("timeout", drain_timeout)?.filter(|timeout| !timeout.is_zero()),
        // A negative one leaves each pod its own.
        grace_period: grace_period.and_then(|seconds| seconds.try_into().ok()),
        skip_wait_after: (field.optional("skipWaitForDeleteTimeout", Field::count)?)
            .filter(|seconds| *seconds > 0),
        delete_emptydir_data: emptydir.or(local).as_ref().map_or(Ok(true), Field::flag)?,
        force: field.or_default("force", Field::flag)?,
        disable_eviction: field.or_default("disableEviction", Field::flag)?,
        pod_selector: field.or_default("podSelector", |field| Ok(selector::read(field)?.text))?,
    })
}

fn drain_timeout(field: &Field<'_>) -> Read<Duration> {
    let Ok(nanoseconds) = field.count::<u64>() else { return field.duration() };
    if (1..1_000_000_000).contains(&nanoseconds) {
        field.warn(format!("is {nanoseconds} nanoseconds; for seconds, write {nanoseconds}s"));
    }
    Ok(Duration::from_nanos(nanoseconds))
}

fn window(field: &Field<'_>) -> Read<Window> {
    fn parsed<T>(field: &Field<'_>, parse: fn(&str) -> Result<T, WindowError>) -> Read<T> {
        parse(&field.text()?).map_err(|error| field.error(format!("is not valid: {error}")))
    }
    field.allow("days startTime endTime timeZone")?;
    let time = |name| field.optional(name, |time| parsed(time, schedule::parse_time));
    let zone = field.optional("timeZone", |zone| parsed(zone, schedule::parse_zone))?;
    Ok(Window::new(
        field.each("days", |day| parsed(day, schedule::parse_day))?,
        time("startTime")?.unwrap_or(NaiveTime::MIN),
        time("endTime")?.unwrap_or(NaiveTime::MIN),
        zone.unwrap_or(chrono_tz::UTC),
    ))
}
