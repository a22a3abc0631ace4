//! Builds the static agent that refit embeds, and adds those of other machines from `REFIT_EMBED_AGENT_DIR`. A node
//! for which there is none gets the shell fallback.

#[path = "src/start/agent_dir.rs"]
mod agent_dir;
#[path = "src/start/identity.rs"]
mod identity;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const OTHERS: &str = "REFIT_EMBED_AGENT_DIR";

fn main() -> io::Result<()> {
    for input in ["../agent/src", "../agent/Cargo.toml", "../../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    println!("cargo::rerun-if-env-changed={OTHERS}");
    let out = PathBuf::from(variable("OUT_DIR")?);
    let mut agents = BTreeMap::new();
    if let Some(folder) = env::var_os(OTHERS) {
        match read_others(Path::new(&folder)) {
            Ok(others) => agents = others,
            Err(error) => println!("cargo::error={OTHERS}: {}: {error}", folder.display()),
        }
    }
    // Clippy has an output folder of its own, and runs nothing.
    if env::var_os("CLIPPY_ARGS").is_none() {
        let machine = variable("CARGO_CFG_TARGET_ARCH")?;
        match build_agent(&out) {
            Ok(agent) => drop(agents.insert(machine, agent)),
            Err(_) if agents.contains_key(&machine) => {}
            Err(error) => {
                // A build that was asked for every agent must not lack its own.
                let level = if agents.is_empty() { "warning" } else { "error" };
                println!(
                    "cargo::{level}=no agent is embedded for {machine}, so those nodes would be driven through their shell:"
                );
                error.to_string().lines().for_each(|line| println!("cargo::{level}={line}"));
            }
        }
    }
    embed(&out, &agents)
}

fn read_others(folder: &Path) -> io::Result<BTreeMap<String, Vec<u8>>> {
    // Cargo runs this script in the crate's folder, and does not say where it was started itself.
    if folder.is_relative() {
        return Err(io::Error::other("the path must be absolute"));
    }
    println!("cargo::rerun-if-changed={}", folder.display());
    let agents = agent_dir::read(folder)?;
    if agents.is_empty() {
        return Err(io::Error::other("no file there is named refit-agent-MACHINE"));
    }
    Ok(agents)
}

/// Writes the table that `src/start/binary.rs` includes.
fn embed(out: &Path, agents: &BTreeMap<String, Vec<u8>>) -> io::Result<()> {
    let mut rows = Vec::new();
    for (machine, agent) in agents {
        let (file, identity) = (format!("refit-agent-{machine}"), identity::of(agent));
        fs::write(out.join(&file), agent)?;
        rows.push(format!(
            r#"({machine:?}, {identity:?}, include_bytes!(concat!(env!("OUT_DIR"), "/", {file:?})))"#
        ));
    }
    fs::write(out.join("agents.rs"), format!("&[{}]", rows.join(", ")))
}

fn build_agent(out: &Path) -> io::Result<Vec<u8>> {
    let target = variable("TARGET")?;
    if !target.contains("-linux-") {
        return Err(io::Error::other(format!("the agent needs Linux, and the target is {target}")));
    }
    // Beside Cargo's `build` folder, so that every variant of this script's output shares one build.
    let folder = out
        .ancestors()
        .find(|folder| folder.ends_with("build"))
        .and_then(Path::parent)
        .unwrap_or(out);
    let folder = folder.join("agent-build");
    let profile = if variable("PROFILE")? == "release" { "agent" } else { "agent-dev" };
    let built = Command::new(variable("CARGO")?)
        .args([
            "build",
            "--quiet",
            "--locked",
            "--package",
            "refit-agent",
            "--profile",
            profile,
            "--target",
            &target,
        ])
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        // Not in .cargo/config.toml, which `cargo install --git` ignores.
        .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+crt-static")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .output()?;
    if !built.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&built.stderr)));
    }
    fs::read(folder.join(target).join(profile).join("refit-agent"))
}

fn variable(name: &str) -> io::Result<String> {
    env::var(name).map_err(|error| io::Error::other(format!("{name}: {error}")))
}
