//! The fold that makes the summary.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::{Products, ResponseTotals};
use crate::Result;
use crate::data::{Block, Fold};
use crate::design::{Design, PowerFamily};
use crate::numeric::elementary::{ln, ln_1p};
use crate::numeric::kernels::{each, extent, sum, sum_of_logs, zip};
use crate::numeric::{Dd, Extent, Real};

/// What a fit needs beside cross-products.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub rows: u64,
    pub log_weights: Dd,
    /// Σ ln |slope| of the response's fixed transformation.
    pub log_slopes: Dd,
    /// Whether that slope is zero or infinite in some row, so that there is no likelihood.
    pub singular: bool,
    /// Σ ln y, unweighted, or Σ sign(y) ln(1 + |y|) for Yeo-Johnson.
    pub log_values: Dd,
    /// Of each numeric input.
    pub inputs: Vec<Extent>,
    /// Of the response in its original units.
    pub original: Extent,
    /// Of the response after its fixed transformation.
    pub base: Extent,
    /// Those of a generalised model.
    #[serde(default)]
    pub responses: Option<ResponseTotals>,
}

impl Totals {
    /// The mean of the logarithms in `log_values`.
    pub fn mean_log(&self) -> f64 {
        self.log_values.0 / self.rows as f64
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Summary<T: Real> {
    pub totals: Totals,
    pub products: Products<T>,
}

/// Summarises a design in the precision `T`.
#[derive(Serialize, Deserialize)]
pub struct Summarise<T>(Design, PhantomData<T>);

impl<T> Summarise<T> {
    pub fn new(design: Design) -> Self {
        Self(design, PhantomData)
    }
}

impl<T: Real> Fold for Summarise<T> {
    type State = Summary<T>;

    fn name() -> String {
        format!("summarise {}", T::PRECISE)
    }

    fn start(&self) -> Summary<T> {
        let design = &self.0;
        let totals = Totals { inputs: vec![Extent::default(); design.input_names.len()], ..Default::default() };
        Summary {
            totals,
            products: Products::new(design, design.response.transformation().is_none() || !design.offsets.is_empty()),
        }
    }

    fn add(&self, Summary { totals, products }: &mut Summary<T>, block: &Block<'_>) -> Result<()> {
        let design = &self.0;
        let mut response = design.response_rows::<T>(block)?;
        let rows = design.rows::<T>(block, true)?;
        let weights = design.weights_of(block);
        let weights = weights.as_deref();

        totals.rows += block.len() as u64;
        totals.inputs.iter_mut().zip(&block.columns).for_each(|(span, column)| span.include(extent(column.numbers())));
        totals.original.include(extent(&response.original));
        totals.base.include(extent(&response.base));
        totals.log_weights += weights.map_or(Dd::ZERO, sum_of_logs);
        if let Some(glm) = &design.response.glm {
            let own = ResponseTotals::of(glm.family, &response.original, weights, design.trials_of(block).as_deref());
            totals.responses.get_or_insert_default().merge(own);
            if design.response.family.is_some() {
                // The search for the link's power starts at the logarithm.
                totals.log_values += sum_of_logs(&response.base);
                response.base = each!(&response.base, |start| T::of(ln(start.rounded()))).into();
            }
        } else if let Some(slope) = design.response.slope.as_ref().filter(|_| design.response.has_fixed_part()) {
            let slopes = slope.at(&response.original, &design.constants);
            match slopes.iter().all(|slope| slope.is_normal()) {
                true => totals.log_slopes += sum_of_logs(&slopes),
                false => totals.singular = true,
            }
        }
        let Some(family) = design.response.transformation() else {
            let net = rows.offset.as_ref().map(|offset| zip(&response.base, offset, |z, offset| z - offset));
            return products.add(design, &rows, weights, Some(net.as_deref().unwrap_or(&response.base)), None);
        };
        totals.log_values += match family {
            PowerFamily::BoxCox => sum_of_logs(&response.base),
            PowerFamily::YeoJohnson => sum(&each!(&response.base, |y| signed_log(y))).wide(),
        };
        products.add(design, &rows, weights, rows.offset.as_deref(), Some((family, &response.base)))
    }

    fn merge(&self, Summary { totals, products }: &mut Summary<T>, later: Summary<T>) -> Result<()> {
        totals.rows += later.totals.rows;
        totals.log_weights += later.totals.log_weights;
        totals.log_slopes += later.totals.log_slopes;
        totals.singular |= later.totals.singular;
        totals.log_values += later.totals.log_values;
        totals.inputs.iter_mut().zip(later.totals.inputs).for_each(|(span, later)| span.include(later));
        totals.original.include(later.totals.original);
        totals.base.include(later.totals.base);
        later.totals.responses.into_iter().for_each(|later| totals.responses.get_or_insert_default().merge(later));
        products.merge(&self.0, later.products)
    }
}

/// sign(y) ln(1 + |y|).
#[inline(always)]
fn signed_log<T: Real>(y: T) -> T {
    let sign = T::of(1f64.copysign(y.rounded()));
    sign * if T::PRECISE { (T::ONE + sign * y).log() } else { T::of(ln_1p(y.rounded().abs())) }
}
