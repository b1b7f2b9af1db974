//! The results of [`unbend`] for people to read. A result becomes one [`Document`], which is rendered as text or as
//! HTML.
//!
//! ```
//! use unbend_report::View;
//!
//! let table = unbend::Table::new().numbers("x", &[1.0, 2.0, 3.0, 4.0]).numbers("y", &[2.0, 4.1, 7.9, 16.2]);
//! let fit = unbend::Model::fit("log(y) ~ x", &table.data(), &Default::default())?.summary()?;
//! assert!(fit.document(&Default::default()).text(100, false).contains("median y = 1.0062·e^(0.69315·x)"));
//! # Ok::<(), unbend::Error>(())
//! ```

mod document;
mod html;
mod page;
mod plot;
mod rows;
pub mod sketch;
mod text;
mod views;

pub use document::Document;
pub use page::{Report, panes};
pub use rows::RowPrinter;
pub use text::printable;
pub use views::{Invocation, View};
