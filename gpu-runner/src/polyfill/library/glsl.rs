//! Compiles a user's GLSL with glslang, which has the native carries that naga lacks.

use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use limbwise_process::{Deadline, Error};

use super::PolyfillError;

const DEADLINE: Duration = Duration::from_secs(120);
const OPTIONS: &str =
    "-V -R -g --keep-uncalled --auto-map-bindings --auto-map-locations library.comp -o library.spv";

/// The module's `main` only initialises the globals. The first file comes last, as it uses the others.
pub fn compile(files: &[(String, String)]) -> Result<Vec<u8>, PolyfillError> {
    let mut source =
        "#version 460\n#extension GL_GOOGLE_cpp_style_line_directive : require\n".to_owned();
    source += "#define main limbwise_their_main\n";
    for (path, text) in files[1..].iter().chain(&files[..1]) {
        let path = path.replace(|c: char| c == '"' || c == '\\' || c.is_control(), "/");
        source += &format!("#line 1 \"{path}\"\n{}\n", text.replace("#version", "// version"));
    }
    source += "#undef main\nvoid main() {}\n";
    let attempt = || -> Result<_, Error> {
        let (folder, mut glslang) = (tempfile::tempdir()?, Command::new("glslangValidator"));
        std::fs::write(folder.path().join("library.comp"), source)?;
        glslang.args(OPTIONS.split(' ')).current_dir(&folder);
        let output =
            limbwise_process::run(glslang, &[], Deadline::new(DEADLINE, &AtomicBool::new(false)))?;
        Ok((output, std::fs::read(folder.path().join("library.spv"))))
    };
    let failure = PolyfillError::Other;
    let (output, module) = attempt()
        .map_err(|error| failure(format!("GLSL needs glslangValidator on the PATH: {error}")))?;
    module.map_err(|_| {
        let printed = String::from_utf8_lossy(&output.stdout) + &*output.stderr;
        failure(format!(
            "glslang refuses it:\n{}",
            printed.trim_start_matches("library.comp").trim()
        ))
    })
}
