//! Reads Java's JKS format. A length in the file only ever slices it, and allocates nothing.

use openssl::pkey::{PKey, Private};
use openssl::sha::sha1;
use openssl::x509::X509;

use super::stores::WRONG_PASSWORD;

pub(super) const MAGIC: &[u8] = b"\xfe\xed\xfe\xed";
/// The format puts these words between the password and the content, for its checksum.
const SALT: &[u8] = b"Mighty Aphrodite";
const DIGEST: usize = 20;
const DAMAGED: &str = "is a JKS file that is damaged or cut short";

pub(super) struct Entry<'a> {
    /// Still encrypted. A trusted certificate has none.
    pub key: Option<&'a [u8]>,
    pub chain: Vec<X509>,
}

/// As in Java, the checksum is looked at only when there is a password.
pub(super) fn entries<'a>(
    file: &'a [u8],
    password: Option<&str>,
) -> Result<Vec<Entry<'a>>, &'static str> {
    let mut reader = Reader(file);
    let entries = reader.entries().ok_or(DAMAGED)?;
    let content = &file[..file.len() - reader.0.len()];
    let checksum = reader.take(DIGEST).ok_or(DAMAGED)?;
    match password.map(|password| sha1(&[&utf16(password), SALT, content].concat())) {
        Some(expected) if expected != checksum => Err(WRONG_PASSWORD),
        _ => Ok(entries),
    }
}

/// The key is XORed with a chain of digests that starts at a salt, and a digest of it follows.
pub(super) fn key(encrypted: &[u8], password: &str) -> Result<PKey<Private>, &'static str> {
    let parts = || {
        let mut info = Reader(Reader(encrypted).der()?);
        let (_algorithm, protected) = (info.der()?, info.der()?);
        let (salt, rest) = protected.split_first_chunk::<DIGEST>()?;
        Some((*salt, rest.split_last_chunk::<DIGEST>()?))
    };
    let (mut pad, (hidden, checksum)) = parts().ok_or(DAMAGED)?;
    let (password, mut plain) = (utf16(password), Vec::new());
    for block in hidden.chunks(DIGEST) {
        pad = sha1(&[&password[..], &pad].concat());
        plain.extend(block.iter().zip(pad).map(|(byte, pad)| byte ^ pad));
    }
    if sha1(&[&password[..], &plain].concat()) != *checksum {
        return Err("has a key whose password is not the store's");
    }
    PKey::private_key_from_pkcs8(&plain).map_err(|_| "has a key of a kind that OpenSSL lacks")
}

fn utf16(password: &str) -> Vec<u8> {
    password.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    /// Big-endian, in up to four bytes.
    fn number(&mut self, width: usize) -> Option<usize> {
        let bytes = self.take(width).filter(|_| width <= 4)?.iter();
        Some(bytes.fold(0, |sum, &byte| sum << 8 | usize::from(byte)))
    }

    /// As many bytes as the number before them says.
    fn sized(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.number(width)?;
        self.take(length)
    }

    /// The content of one DER value.
    fn der(&mut self) -> Option<&'a [u8]> {
        let (_tag, length) = (self.take(1)?, self.number(1)?);
        match length.checked_sub(0x80) {
            Some(width) => self.sized(width),
            None => self.take(length),
        }
    }

    fn entries(&mut self) -> Option<Vec<Entry<'a>>> {
        let (_magic, version) = (self.take(4)?, self.number(4)?);
        let mut entries = Vec::new();
        for _ in 0..self.number(4)? {
            let (tag, _alias, _date) = (self.number(4)?, self.sized(2)?, self.take(8)?);
            let (key, count) = match tag {
                1 => (Some(self.sized(4)?), self.number(4)?),
                2 => (None, 1),
                _ => return None,
            };
            let mut chain = Vec::new();
            for _ in 0..count {
                if version > 1 {
                    let _kind = self.sized(2)?;
                }
                chain.push(X509::from_der(self.sized(4)?).ok()?);
            }
            entries.push(Entry { key, chain });
        }
        Some(entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_that_a_file_only_claims_are_refused() {
        let start = [MAGIC, &[0, 0, 0, 2]].concat();
        let key_entry = [&[0, 0, 0, 1, 0, 0, 0, 1, 0, 0][..], &[0; 8]].concat();
        for rest in [
            Vec::new(),
            vec![255; 4],
            [&key_entry[..], &[255; 4]].concat(),
            [&key_entry[..], &[0; 4], &[255; 4]].concat(),
        ] {
            let file = [&start[..], &rest].concat();
            assert_eq!(entries(&file, None).err(), Some(DAMAGED), "{rest:?}");
        }
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let byte = |_| *random.choice(&[0, 1, 2, 0x30, 0x81, 0x84, 255]).unwrap();
            let noise: Vec<u8> = (0..60).map(byte).collect();
            assert!(entries(&[&start[..], &noise].concat(), Some("p")).is_err());
            assert!(key(&noise, "p").is_err());
        }
    }
}
