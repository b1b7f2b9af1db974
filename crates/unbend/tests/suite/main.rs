//! The tests of the public interface. They are one program, so that they are linked once and share the cores.

mod adapting;
mod advice;
mod answers;
mod diagnostics;
mod drafts;
mod engine;
mod equations;
mod errors;
mod experiments;
mod formulas;
mod generalised;
mod groups;
mod invariance;
mod portrait;
mod references;
mod resistant;
mod saved;
mod stages;
mod support;
mod variance;
mod verdicts;
