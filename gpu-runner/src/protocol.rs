//! The messages between a worker and its parent, over the worker's standard pipes.
//!
//! A frame is [`MARKER`], a little-endian `u32` length and that much postcard. The worker's first
//! frame is its [`VERSION`]; after that it answers each [`Request`] with one [`Reply`].

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Write};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::dispatch::{Dispatch, Fault, Output};
use crate::{Adapter, Backend};

/// Raise the last number whenever a message changes.
pub(crate) const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), ", protocol 2");

/// A byte that UTF-8 never holds, so that a reader can skip text that was printed between frames.
const MARKER: u8 = 0xfe;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request<'a> {
    List(Backend),
    Open(Cow<'a, Adapter>),
    Run(Cow<'a, Dispatch>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    /// With what the back end logged.
    Adapters(Vec<Adapter>, String),
    Opened,
    Output(Output),
    Failed(Fault),
}

pub(crate) fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let payload = postcard::to_stdvec(message).map_err(io::Error::other)?;
    let length = u32::try_from(payload.len()).map_err(io::Error::other)?;
    Ok([&[MARKER][..], &length.to_le_bytes(), &payload].concat())
}

pub(crate) fn write(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    pipe.write_all(&encode(message)?)?;
    pipe.flush()
}

/// The payload of the next frame. It is an error if the pipe closes first.
pub(crate) fn read(pipe: &mut impl BufRead) -> io::Result<Vec<u8>> {
    pipe.skip_until(MARKER)?;
    let mut length = [0; 4];
    pipe.read_exact(&mut length)?;
    let length = u64::from(u32::from_le_bytes(length));
    let mut payload = Vec::new();
    if pipe.take(length).read_to_end(&mut payload)? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(payload)
}

pub(crate) fn decode<T: DeserializeOwned>(payload: &[u8]) -> Result<T, Fault> {
    postcard::from_bytes(payload)
        .map_err(|error| Fault::Unusable(format!("a worker's message is garbled: {error}")))
}

#[test]
fn frames_survive_other_output_and_a_cut_one_is_an_error() {
    let frame = encode(&vec![MARKER, 0, MARKER]).unwrap();
    let stream =
        [b"driver: hello\n", &frame[..], "caf\u{e9}".as_bytes(), &frame, &frame[..7]].concat();
    let mut pipe = &stream[..];
    for _ in 0..2 {
        assert_eq!(decode::<Vec<u8>>(&read(&mut pipe).unwrap()).unwrap(), [MARKER, 0, MARKER]);
    }
    assert!(read(&mut pipe).is_err());
}
