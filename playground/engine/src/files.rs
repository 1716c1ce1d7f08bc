//! Files as people save them, to and from the editor's plain text.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use topickeeper_yaml::Source;

#[derive(Deserialize)]
pub(crate) struct Decode {
    name: String,
    base64: String,
}

#[derive(Deserialize)]
pub(crate) struct Encode {
    text: String,
    /// The file whose byte order mark and line ends to use.
    like: Decode,
}

impl Decode {
    pub(crate) fn perform(&self) -> Result<String, String> {
        Ok(self.source()?.text().into())
    }

    fn source(&self) -> Result<Source, String> {
        let bytes = (BASE64_STANDARD.decode(&self.base64)).map_err(|error| error.to_string())?;
        Source::decode(&self.name, &bytes).map_err(|problem| problem.message)
    }
}

impl Encode {
    pub(crate) fn perform(&self) -> Result<String, String> {
        let like = self.like.source()?;
        let newline = if like.text().contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let bytes = like.encoding().encode(&self.text.replace('\n', newline));
        Ok(BASE64_STANDARD.encode(bytes))
    }
}
