//! Builds the static agent that refit embeds. Where that cannot be done, it embeds nothing and nodes get the shell
//! fallback.

#[path = "src/start/identity.rs"]
mod identity;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    for input in ["../agent/src", "../agent/Cargo.toml", "../../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = PathBuf::from(variable("OUT_DIR")?);
    // Clippy has an output folder of its own, and runs nothing.
    let agent =
        if env::var_os("CLIPPY_ARGS").is_some() { Ok(Vec::new()) } else { build_agent(&out) };
    let agent = agent.unwrap_or_else(|error| {
        println!(
            "cargo::warning=no agent is embedded, so nodes will be driven through their shell:"
        );
        error.to_string().lines().for_each(|line| println!("cargo::warning={line}"));
        Vec::new()
    });
    fs::write(out.join("agent.identity"), identity::of(&agent))?;
    fs::write(out.join("agent"), agent)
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
