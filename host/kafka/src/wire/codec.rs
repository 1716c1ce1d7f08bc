//! The protocol's primitive types. No length that a broker claims is ever allocated: a reply is
//! read in place, and ends in an error where its bytes do.

use crate::errors::{Failure, code};

#[derive(Default)]
pub struct Encoder(pub Vec<u8>);

impl Encoder {
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend(bytes);
        self
    }

    pub fn i16(&mut self, number: i16) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn i32(&mut self, number: i32) -> &mut Self {
        self.raw(&number.to_be_bytes())
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        let text = &text[..text.floor_char_boundary(i16::MAX as usize)];
        self.i16(text.len() as i16).raw(text.as_bytes())
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.i32(bytes.len() as i32).raw(bytes)
    }

    /// The length of a compact array.
    pub fn count(&mut self, count: usize) -> &mut Self {
        let mut rest = count + 1;
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.raw(&[rest as u8])
    }

    /// In place of a compact string or array.
    pub fn null(&mut self) -> &mut Self {
        self.raw(&[0])
    }

    pub fn no_tags(&mut self) -> &mut Self {
        self.raw(&[0])
    }
}

pub struct Decoder<'a>(pub &'a [u8]);

pub fn malformed() -> Failure {
    Failure::new(
        code::NETWORK,
        "Kafka's answer does not follow its protocol.",
    )
}

impl<'a> Decoder<'a> {
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Failure> {
        self.0.split_off(..length).ok_or_else(malformed)
    }

    pub fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Failure> {
        self.take(N)?.try_into().map_err(|_| malformed())
    }

    pub fn i16(&mut self) -> Result<i16, Failure> {
        self.fixed().map(i16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Result<i32, Failure> {
        self.fixed().map(i32::from_be_bytes)
    }

    /// Null reads as empty, here and below.
    pub fn string(&mut self) -> Result<&'a [u8], Failure> {
        let length = self.i16()?;
        self.take(length.try_into().unwrap_or(0))
    }

    pub fn bytes(&mut self) -> Result<&'a [u8], Failure> {
        let length = self.i32()?;
        self.take(length.try_into().unwrap_or(0))
    }

    /// The length of a compact array.
    pub fn count(&mut self) -> Result<usize, Failure> {
        Ok(self.varint()?.saturating_sub(1))
    }

    pub fn compact_string(&mut self) -> Result<&'a [u8], Failure> {
        let length = self.count()?;
        self.take(length)
    }

    pub fn skip_tags(&mut self) -> Result<(), Failure> {
        for _ in 0..self.varint()? {
            self.varint()?;
            let length = self.varint()?;
            self.take(length)?;
        }
        Ok(())
    }

    fn varint(&mut self) -> Result<usize, Failure> {
        let mut number = 0;
        for shift in [0, 7, 14, 21, 28] {
            let [byte] = self.fixed()?;
            number |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(malformed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_a_varint_of_one_more() {
        for (count, bytes) in [
            (0, &[1][..]),
            (126, &[127]),
            (127, &[128, 1]),
            (299, &[172, 2]),
        ] {
            assert_eq!(Encoder::default().count(count).0, bytes);
            assert_eq!(Decoder(bytes).count(), Ok(count));
        }
        assert_eq!(Decoder(&[255; 6]).count(), Err(malformed()));
    }
}
