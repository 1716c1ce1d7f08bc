//! The bytes in etcd, which no API server shows as they are.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::server::Kube;
use crate::runtime::send;

impl Kube {
    /// The custom resources under a key such as `/registry/example.com/backups/`, in key order.
    #[track_caller]
    pub fn stored(&self, prefix: &str) -> Vec<Value> {
        let [key, range_end] =
            [prefix, &format!("{prefix}\u{7f}")].map(|key| BASE64_STANDARD.encode(key));
        let found = self.call_etcd("range", json!({"key": key, "range_end": range_end}));
        let object = |pair: &Value| {
            let bytes = BASE64_STANDARD.decode(pair["value"].as_str().expect("a value"));
            serde_json::from_slice(&bytes.expect("base64")).expect("JSON")
        };
        found["kvs"]
            .as_array()
            .into_iter()
            .flatten()
            .map(object)
            .collect()
    }

    /// Writes a custom resource behind the API server's back.
    #[track_caller]
    pub fn store(&self, key: &str, object: &Value) {
        let [key, value] = [key, &format!("{object}\n")].map(|text| BASE64_STANDARD.encode(text));
        self.call_etcd("put", json!({"key": key, "value": value}));
    }

    #[track_caller]
    fn call_etcd(&self, method: &str, body: Value) -> Value {
        let url = format!("{}/v3/kv/{method}", self.etcd_url());
        let (code, text) = send(self.servers.http.post(url).json(&body)).expect("etcd answers");
        assert_eq!(code, 200, "{text}");
        serde_json::from_str(&text).expect("JSON")
    }
}
