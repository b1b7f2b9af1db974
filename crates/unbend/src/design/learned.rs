//! A structure with what it has learned from the rows.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Constants, Layout, Structure};
use crate::numeric::Extent;

/// A structure and what it has learned: all that is needed to turn rows into columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Design {
    pub structure: Arc<Structure>,
    pub constants: Constants,
    /// How the variance differs between rows, once that has been estimated.
    pub spread: Option<Arc<Spread>>,
}

/// A model in which the logarithm of a row's variance over σ² is linear.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spread {
    pub design: Design,
    pub layout: Arc<Layout>,
    pub shift: Vec<f64>,
    /// Those of the shifted columns.
    pub coefficients: Vec<f64>,
    /// The values that it is held within, unless a formula asked for it.
    pub range: Option<Extent>,
}

impl From<Arc<Structure>> for Design {
    /// The design before it has learned anything.
    fn from(structure: Arc<Structure>) -> Self {
        Self {
            constants: Constants { standardisations: Vec::new(), powers: vec![1.0; structure.powers.len()] },
            structure,
            spread: None,
        }
    }
}

impl Deref for Design {
    type Target = Structure;
    fn deref(&self) -> &Structure {
        &self.structure
    }
}
