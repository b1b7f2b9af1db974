//! What `wasm-bindgen --target web` does. As a member of the workspace it has the very version that the engine was
//! built with, and builds in a fraction of that command's time.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, module, folder] =
        <[_; 3]>::try_from(Vec::from_iter(std::env::args())).map_err(|_| "give a module and a folder")?;
    let mut bindings = wasm_bindgen_cli_support::Bindgen::new();
    Ok(bindings
        .input_path(module)
        .out_name("engine")
        .web(true)?
        .typescript(true)
        .remove_name_section(true)
        .omit_default_module_path(true)
        .generate(folder)?)
}
