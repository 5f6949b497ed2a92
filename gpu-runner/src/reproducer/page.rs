//! The one file that shows a failure in a browser.

use serde_json::json;

use super::Buffers;

pub(super) fn html(code: &str, buffers: &Buffers) -> String {
    let case = json!({"code": code, "inputs": buffers.inputs, "expected": buffers.expected});
    let repro =
        include_str!("../browser/page/repro.js").replace("import { Gpu } from \"./gpu.js\";", "");
    let script = [include_str!("../browser/page/gpu.js"), &repro].join("\n");
    // Without a `<`, nothing in the shader can end its element.
    let case = case.to_string().replace('<', "\\u003c");
    include_str!("../browser/page/repro.html")
        .replacen("@SCRIPT@", &script, 1)
        .replacen("@CASE@", &case, 1)
}

#[test]
fn a_shader_stays_inside_its_element() {
    let buffers = Buffers { element_size: 4, inputs: vec![vec![]], expected: vec![vec![None]] };
    let html = html("// </script><!-- @SCRIPT@", &buffers);
    assert!(html.contains(r"// \u003c/script>\u003c!-- @SCRIPT@") && !html.contains("import "));
}
