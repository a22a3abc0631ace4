//! Has Cargo notice a file that is added to the folders that the binary embeds.

fn main() {
    for folder in ["inventory/example", "playbooks", "roles"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
