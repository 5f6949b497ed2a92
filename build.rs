//! `include_dir!` does not tell Cargo about the files that it embeds.

fn main() {
    println!("cargo::rerun-if-changed=corpus");
}
