//! Folds without their types. The executor and the split into groups work on these, so that they are compiled once and
//! not for each of some forty folds.

use std::any::Any;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Block, Fold};
use crate::{Error, Result};

pub type AnyState = Box<dyn Any + Send>;

/// A fold on its way to a worker.
#[derive(Serialize, Deserialize)]
pub struct Packed {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// A [`Fold`] of any type. Its methods take only states that it has made itself.
pub trait AnyFold: Sync {
    fn start(&self) -> AnyState;
    fn add(&self, state: &mut AnyState, block: &Block<'_>) -> Result<()>;
    fn merge(&self, state: &mut AnyState, later: AnyState) -> Result<()>;

    fn settle(&self, state: &mut AnyState, threads: usize, last: bool) -> Result<()>;

    fn leaves_out(&self, row: &Block<'_>, unread: &dyn Fn(usize) -> bool) -> bool;
    fn packed(&self) -> Result<Packed>;
    fn pack_state(&self, state: AnyState) -> Result<Vec<u8>>;
    fn unpack_state(&self, bytes: &[u8]) -> Result<AnyState>;
}

pub fn typed<S: 'static>(state: AnyState) -> S {
    *state.downcast().expect("a fold is given its own states")
}

pub fn typed_mut<S: 'static>(state: &mut AnyState) -> &mut S {
    state.downcast_mut().expect("a fold is given its own states")
}

pub fn garbled(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the job could not be understood ({cause})"))
        .with_hint("run the same release of unbend on every machine")
}

pub fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_vec(value).map_err(garbled)
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(garbled)
}

impl<F: Fold> AnyFold for F {
    fn start(&self) -> AnyState {
        Box::new(Fold::start(self))
    }

    fn add(&self, state: &mut AnyState, block: &Block<'_>) -> Result<()> {
        Fold::add(self, typed_mut(state), block)
    }

    fn merge(&self, state: &mut AnyState, later: AnyState) -> Result<()> {
        Fold::merge(self, typed_mut(state), typed(later))
    }

    fn settle(&self, state: &mut AnyState, threads: usize, last: bool) -> Result<()> {
        Fold::settle(self, typed_mut(state), threads, last)
    }

    fn leaves_out(&self, row: &Block<'_>, unread: &dyn Fn(usize) -> bool) -> bool {
        Fold::leaves_out(self, row, unread)
    }

    fn packed(&self) -> Result<Packed> {
        Ok(Packed { name: F::name(), bytes: pack(self)? })
    }

    fn pack_state(&self, state: AnyState) -> Result<Vec<u8>> {
        pack(&typed::<F::State>(state))
    }

    fn unpack_state(&self, bytes: &[u8]) -> Result<AnyState> {
        Ok(Box::new(unpack::<F::State>(bytes)?))
    }
}
