//! A Plan's `prepare` or `upgrade`.

use super::field::{Field, Read};
use crate::plan::spec::{Container, Origin, Place, Security, Step, Volume, below_host};
use crate::plan::store::{Source, StoreKind};
use crate::registry::Reference;

const HONOURED_SECURITY: &str = "allowPrivilegeEscalation capabilities privileged \
    readOnlyRootFilesystem runAsGroup runAsUser";
const OTHER_SECURITY: &str =
    "appArmorProfile procMount runAsNonRoot seLinuxOptions seccompProfile windowsOptions";

pub fn read(field: &Field<'_>, step: Step) -> Read<Container> {
    field.allow("args command envFrom envs image securityContext volumes")?;
    let image = field.require("image")?;
    let mut command = field.each("command", Field::text)?;
    let mut args = field.each("args", Field::text)?;
    let is_on_node = !command.is_empty() && enters_host(command.iter().chain(&args));
    if is_on_node {
        command = command.into_iter().chain(args.drain(..)).skip(2).collect();
        if command.is_empty() {
            return Err(field.error("has no command after `chroot /host`"));
        }
    }
    let security = field.optional("securityContext", |field| security(field, is_on_node))?;
    Ok(Container {
        position: field.position.clone(),
        place: if is_on_node { Place::Node } else { Place::Image(reference(&image)?) },
        command,
        args,
        variables: field.each("envs", variable)?,
        imports: field.each("envFrom", import)?,
        volumes: field.each("volumes", |field| volume(field, is_on_node))?,
        security: security.unwrap_or_else(|| Security {
            privileged: step == Step::Upgrade,
            ..Security::default()
        }),
    })
}

fn enters_host<'a>(mut words: impl Iterator<Item = &'a String>) -> bool {
    words.next().is_some_and(|program| program.rsplit('/').next() == Some("chroot"))
        && words.next().is_some_and(|root| root.trim_end_matches('/') == "/host")
}

fn reference(field: &Field<'_>) -> Read<Reference> {
    let text = field.text()?;
    let mut image: Reference =
        text.parse().map_err(|error| field.error(format!("is not valid: {error}")))?;
    image.tag.take_if(|tag| !text.contains(&format!(":{tag}")));
    Ok(image)
}

fn variable(field: &Field<'_>) -> Read<(String, Origin)> {
    field.allow("name value valueFrom")?;
    let is_valid = |name: &str| !name.is_empty() && !name.contains(['=', '\n']);
    let name = field.require("name")?.checked(is_valid, "a name without `=`")?;
    let Some(from) = field.get("valueFrom") else {
        return Ok((name, Origin::Text(field.or_default("value", Field::text)?)));
    };
    let [(kind, reference)] = &from.entries()?[..] else {
        return Err(from.error("must have exactly one field"));
    };
    if !field.or_default("value", Field::text)?.is_empty() {
        return Err(field.error("has both `value` and `valueFrom`"));
    }
    let key = |kind| -> Read<Origin> {
        reference.allow("name key optional")?;
        Ok(Origin::Key(source(reference, kind)?, reference.require("key")?.text()?))
    };
    let origin = match kind.as_str() {
        "secretKeyRef" => key(StoreKind::Secret)?,
        "configMapKeyRef" => key(StoreKind::ConfigMap)?,
        "fieldRef" => pod_field(reference)?,
        _ => {
            let error = reference.error("is not supported");
            return Err(error.help("use secretKeyRef, configMapKeyRef or fieldRef"));
        }
    };
    Ok((name, origin))
}

fn pod_field(field: &Field<'_>) -> Read<Origin> {
    field.allow("apiVersion fieldPath")?;
    let path = field.require("fieldPath")?;
    match path.text()?.as_str() {
        "spec.nodeName" => Ok(Origin::NodeName),
        "spec.serviceAccountName" => Ok(Origin::ServiceAccount),
        "metadata.name" => Ok(Origin::PodName),
        "metadata.namespace" => Ok(Origin::Namespace),
        "metadata.uid" => Ok(Origin::PodUid),
        _ => Err(path.error("names a field that only a real pod has").help(
            "refit has spec.nodeName, spec.serviceAccountName, and metadata's name, namespace and uid",
        )),
    }
}

fn import(field: &Field<'_>) -> Read<(Source, String)> {
    field.allow("configMapRef prefix secretRef")?;
    let (reference, kind) = match (field.get("secretRef"), field.get("configMapRef")) {
        (Some(secret), None) => (secret, StoreKind::Secret),
        (None, Some(map)) => (map, StoreKind::ConfigMap),
        _ => return Err(field.error("needs either `secretRef` or `configMapRef`")),
    };
    reference.allow("name optional")?;
    Ok((source(&reference, kind)?, field.or_default("prefix", Field::text)?))
}

fn source(field: &Field<'_>, kind: StoreKind) -> Read<Source> {
    Ok(Source {
        kind,
        name: field.require("name")?.name()?,
        is_optional: field.or_default("optional", Field::flag)?,
        position: field.position.clone(),
    })
}

fn volume(field: &Field<'_>, is_on_node: bool) -> Read<Volume> {
    field.allow("name source destination")?;
    let source = field.require("source")?.path_below("")?;
    let destination = field.require("destination")?.path_below("")?;
    match below_host(&destination) {
        Some(seen) if is_on_node && seen != source => {
            let error = field.error("would hide a folder of the node, where this command runs");
            return Err(error.help(format!("let the command use {source} itself")));
        }
        None if is_on_node => field.warn("has no effect after `chroot /host`"),
        _ => {}
    }
    Ok(Volume { source, destination })
}

fn security(field: &Field<'_>, is_on_node: bool) -> Read<Security> {
    field.allow(&format!("{HONOURED_SECURITY} {OTHER_SECURITY}"))?;
    let [user, group] =
        ["runAsUser", "runAsGroup"].map(|name| field.optional(name, Field::count::<u32>));
    let (user, group) = (user?, group?);
    if is_on_node && user.is_some_and(|user| user != 0) {
        return Err(field.require("runAsUser")?.error("must be 0: only root can `chroot /host`"));
    }
    for (name, entry) in field.entries()? {
        let is_as_root = name == "runAsUser" || (name == "privileged" && entry.flag()?);
        if is_on_node && !is_as_root {
            entry.warn("has no effect: a `chroot /host` command runs as the node's root");
        } else if OTHER_SECURITY.contains(&name) {
            entry.warn("has no effect outside a pod");
        } else if name == "runAsGroup" && user.is_none() {
            entry.warn("has no effect without `runAsUser`");
        }
    }
    let capabilities = |name| {
        field.or_default("capabilities", |all| {
            all.allow("add drop")?;
            all.each(name, capability)
        })
    };
    Ok(Security {
        privileged: field.or_default("privileged", Field::flag)?,
        read_only_root: field.or_default("readOnlyRootFilesystem", Field::flag)?,
        no_new_privileges: field.optional("allowPrivilegeEscalation", Field::flag)? == Some(false),
        user: user.map(|user| group.map_or(user.to_string(), |group| format!("{user}:{group}"))),
        added: capabilities("add")?,
        dropped: capabilities("drop")?,
    })
}

fn capability(field: &Field<'_>) -> Read<String> {
    let name =
        field.checked(|name| !name.eq_ignore_ascii_case("all"), "one capability, not ALL")?;
    Ok(format!("CAP_{}", name.to_uppercase().trim_start_matches("CAP_")))
}
