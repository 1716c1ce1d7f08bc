//! The boundary with `src/worker/engine.ts`: one export, and JSON text in both directions.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[link(wasm_import_module = "worker")]
unsafe extern "C" {
    /// Hands over a message, and returns the length of the reply.
    fn send(message: *const u8, length: usize) -> usize;
    /// Copies the reply to `buffer`.
    fn receive(buffer: *mut u8);
}

/// Asks the worker for its task, and hands back the outcome.
#[unsafe(no_mangle)]
extern "C" fn run() {
    std::panic::set_hook(Box::new(|panic| {
        exchange(&json!({"type": "outcome", "Err": format!("topickeeper {panic}")}));
    }));
    let outcome = ask(&json!({"type": "task"})).and_then(crate::perform);
    exchange(&match outcome {
        Ok(result) => json!({"type": "outcome", "Ok": result}),
        Err(cause) => json!({"type": "outcome", "Err": cause}),
    });
}

pub(crate) fn ask<T: DeserializeOwned>(message: &Value) -> Result<T, String> {
    serde_json::from_slice(&exchange(message)).map_err(|error| error.to_string())
}

fn exchange(message: &Value) -> Vec<u8> {
    let text = message.to_string();
    // SAFETY: the worker only reads the bytes of `text`, and is done with them when it returns.
    let mut reply = vec![0; unsafe { send(text.as_ptr(), text.len()) }];
    // SAFETY: the worker writes as many bytes as `send` announced.
    unsafe { receive(reply.as_mut_ptr()) };
    reply
}
