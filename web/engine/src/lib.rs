//! The library as WebAssembly, for the workbench's worker. Requests and replies are JSON, which `web/src/protocol.ts`
//! describes. Each request says all that it needs but for the files, so a worker can be replaced at any time.

mod export;
mod fault;
mod jobs;
mod question;
mod recipe;
mod session;
mod upload;

use wasm_bindgen::prelude::wasm_bindgen;

use crate::fault::Fault;
use crate::session::{Context, Memory, Session};

#[wasm_bindgen(js_namespace = host)]
extern "C" {
    /// Tells how much of a pass is done.
    fn progress(share: f64);
    /// Tells why the engine is about to stop. WebAssembly cannot go on after a panic.
    fn panicked(message: &str, is_of_file: bool);
}

/// The files, and what was last made of them.
#[wasm_bindgen]
#[derive(Default)]
pub struct Engine(Memory);

#[wasm_bindgen]
impl Engine {
    /// An engine without files.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        std::panic::set_hook(Box::new(|panic| panicked(&panic.to_string(), unbend_io::is_guarded())));
        Self::default()
    }

    /// Takes a file as the `data`, the saved `model` or the `new` rows.
    pub fn load(&mut self, slot: &str, name: String, bytes: Vec<u8>) {
        self.0.load(slot, upload::Upload::new(name, bytes));
    }

    /// Does a job, and gives its result as JSON.
    ///
    /// # Errors
    /// The fault, as JSON.
    pub fn run(&mut self, context: &str, job: &str) -> Result<String, String> {
        self.with(context, job, jobs::run)
            .and_then(|reply| serde_json::to_string(&reply).map_err(|error| error.to_string()))
    }

    /// Makes a file to take away.
    ///
    /// # Errors
    /// As for [`Self::run`].
    pub fn export(&mut self, context: &str, file: &str) -> Result<Vec<u8>, String> {
        self.with(context, file, export::run)
    }

    fn with<R: serde::de::DeserializeOwned, T>(
        &mut self,
        context: &str,
        request: &str,
        run: impl FnOnce(&Session<'_>, R) -> unbend::Result<T>,
    ) -> Result<T, String> {
        let outcome = || {
            let (context, request): (Context, R) = (parsed(context)?, parsed(request)?);
            run(&self.0.session(&context)?, request)
        };
        outcome().map_err(|error| serde_json::json!(Fault::of(&error)).to_string())
    }
}

fn parsed<T: serde::de::DeserializeOwned>(json: &str) -> unbend::Result<T> {
    serde_json::from_str(json).map_err(|error| unbend::Error::new(format!("the request was not understood: {error}")))
}
