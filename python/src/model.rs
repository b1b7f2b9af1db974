//! The library's verbs, with Python's arguments.

use std::path::PathBuf;

use pyo3::prelude::*;
use unbend::{Changes, Data, Grid, Inference, Levels, Model, Options, Point, Result};
use unbend_io::RowFile;
use unbend_report::{Invocation, Report};

use crate::call::{Call, exception};
use crate::data::PyData;
use crate::outcome::{Outcome, unwritable};
use crate::rows::{Plan, Rows};

/// The options of a fit, from `unbend._options.Settings`.
#[derive(FromPyObject)]
pub struct Settings {
    weights: Option<String>,
    #[pyo3(attribute("where"))]
    condition: Option<String>,
    drop_rows: Vec<u64>,
    by: Option<String>,
    level: f64,
    robust: Option<String>,
    lags: Option<u64>,
    cluster: Option<String>,
    resistant: bool,
    threads: Option<usize>,
}

impl Settings {
    fn options(&self) -> PyResult<Options> {
        Ok(Options {
            weights: self.weights.clone(),
            condition: self.condition.clone(),
            drop_rows: self.drop_rows.clone(),
            by: self.by.clone(),
            level: self.level,
            robust: self.robust.as_deref().map(str::parse).transpose().map_err(exception)?,
            lags: self.lags,
            cluster: self.cluster.clone(),
            resistant: self.resistant,
        })
    }

    /// Runs `work` on `data` with these options.
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        data: &PyData,
        work: impl FnOnce(&Data<'_>, &Options) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (options, threads) = (self.options()?, self.threads);
        Call::run(py, data.is_large(), |call| data.as_data(call, threads, |data| work(data, &options)))
    }
}

/// A point as the command takes it, or as pairs of a column and a value.
#[derive(FromPyObject)]
enum At {
    Typed(String),
    Columns(Vec<(String, Vec<String>)>),
}

fn points(at: Vec<At>) -> PyResult<Vec<Point>> {
    let points = |at| match at {
        At::Typed(text) => text.parse().map(|point| vec![point]),
        At::Columns(columns) => Point::crossed(&columns),
    };
    Ok(at.into_iter().map(points).collect::<Result<Vec<_>>>().map_err(exception)?.concat())
}

/// Compares formulas on the rows that all of them can use.
#[pyfunction]
pub fn compare(py: Python<'_>, formulas: Vec<String>, data: &PyData, settings: Settings) -> PyResult<Outcome> {
    let formulas: Vec<_> = formulas.iter().map(String::as_str).collect();
    settings
        .run(py, data, |data, options| unbend::compare(&formulas, data, options))
        .and_then(|result| Ok(Outcome::new(result, &settings.options()?)))
}

/// A report's JSON, its HTML, and each of its plots' name and SVG.
type Page = (String, String, Vec<(String, String)>);

/// A fitted model, with its rows if they are known.
#[pyclass(frozen, name = "Model", module = "unbend._native")]
pub struct PyModel {
    model: Model,
    data: Option<Py<PyData>>,
    threads: Option<usize>,
}

impl PyModel {
    /// Runs `work` on the model's rows, if it has them. It `is_long` for other reasons than their number.
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        is_long: bool,
        work: impl FnOnce(&Call, Option<&Data<'_>>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let data = self.data.as_ref().map(Py::get);
        Call::run(py, is_long || data.is_some_and(PyData::is_large), |call| match data {
            Some(data) => data.as_data(call, self.threads, |data| work(call, Some(data))),
            None => work(call, None),
        })
    }

    /// Runs `work`, which cannot do without the model's rows.
    fn on_rows<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&Data<'_>) -> Result<T> + Send) -> PyResult<T> {
        let lacking = || {
            unbend::Error::new("this needs the rows, which a saved model does not hold")
                .with_hint("pass the data that it was fitted to, as data=")
        };
        self.run(py, false, |_, data| work(data.ok_or_else(lacking)?))
    }

    /// Runs `work` on the model's rows, if it has them, and on any `new` ones.
    fn on_new<T: Send>(
        &self,
        py: Python<'_>,
        new: Option<&PyData>,
        work: impl FnOnce(Option<&Data<'_>>, Option<&Data<'_>>) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.run(py, new.is_some_and(PyData::is_large), |call, data| match new {
            Some(new) => new.as_data(call, self.threads, |new| work(data, Some(new))),
            None => work(data, None),
        })
    }

    /// Runs `work` on `rows`, which may be the model's own or others.
    fn on<T: Send>(
        &self,
        py: Python<'_>,
        rows: &PyData,
        work: impl FnOnce(&Data<'_>) -> Result<T> + Send,
    ) -> PyResult<T> {
        Call::run(py, rows.is_large(), |call| rows.as_data(call, self.threads, work))
    }

    fn paths(&self) -> &[PathBuf] {
        self.data.as_ref().map_or(&[], |data| &data.get().paths)
    }

    fn saved(model: Result<Model>) -> PyResult<Self> {
        Ok(Self { model: model.map_err(exception)?, data: None, threads: None })
    }
}

#[pymethods]
impl PyModel {
    #[staticmethod]
    fn fit(py: Python<'_>, formula: &str, data: Py<PyData>, settings: Settings) -> PyResult<Self> {
        let threads = settings.threads;
        let model = settings.run(py, data.get(), |data, options| Model::fit(formula, data, options))?;
        Ok(Self { model, data: Some(data), threads })
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        Self::saved(py.detach(|| unbend_io::load_model(&path)))
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, text: &str) -> PyResult<Self> {
        Self::saved(py.detach(|| Model::from_json(text)))
    }

    fn to_json(&self, py: Python<'_>) -> PyResult<String> {
        self.run(py, false, |_, data| self.model.to_json(data))
    }

    /// The model with `data` as its rows. It goes through its saved form, whose fingerprint refuses any others.
    fn with_data(&self, py: Python<'_>, data: Py<PyData>) -> PyResult<Self> {
        Ok(Self { data: Some(data), threads: self.threads, ..Self::from_json(py, &self.to_json(py)?)? })
    }

    fn at_level(&self, py: Python<'_>, level: f64) -> PyResult<Self> {
        let data = self.data.as_ref().map(|data| data.clone_ref(py));
        Ok(Self { model: self.model.at_level(level).map_err(exception)?, data, threads: self.threads })
    }

    /// Writes `text` to a file, whole or not at all, unless the model's rows are in that file.
    fn write(&self, py: Python<'_>, path: PathBuf, text: &str) -> PyResult<()> {
        Call::run(py, false, |_| unbend_io::write_whole(&path, text, self.paths()))
    }

    #[getter]
    fn formula(&self) -> &str {
        self.model.formula()
    }

    fn with_errors(
        &self,
        py: Python<'_>,
        robust: Option<&str>,
        lags: Option<u64>,
        cluster: Option<String>,
    ) -> PyResult<Self> {
        let model = self.run(py, false, |_, data| {
            self.model.with_errors(data, robust.map(str::parse).transpose()?, lags, cluster)
        })?;
        Ok(Self { model, data: self.data.as_ref().map(|data| data.clone_ref(py)), threads: self.threads })
    }

    fn summary(&self, py: Python<'_>, anova: Option<&str>) -> PyResult<Outcome> {
        let summary = self.run(py, false, |_, data| match anova {
            Some(kind) => self.model.summary_by_likelihood(data, Inference { anova: kind.parse()?, robust: None }),
            None => self.model.summary_with(data, Inference::default()),
        });
        summary.map(|result| Outcome::new(result, self.model.options()))
    }

    fn profile(&self, py: Python<'_>, grid: Option<&str>) -> PyResult<Outcome> {
        let grid = grid.map(str::parse::<Grid>).transpose().map_err(exception)?;
        self.run(py, false, |_, data| self.model.profile(data, grid))
            .map(|result| Outcome::new(result, self.model.options()))
    }

    fn check(&self, py: Python<'_>) -> PyResult<Outcome> {
        self.on_rows(py, |data| self.model.check(data)).map(|result| Outcome::new(result, self.model.options()))
    }

    fn advise(&self, py: Python<'_>) -> PyResult<Outcome> {
        self.on_rows(py, |data| self.model.advise(data)).map(|result| Outcome::new(result, self.model.options()))
    }

    fn effects(
        &self,
        py: Python<'_>,
        plus: Vec<(String, f64)>,
        times: Vec<(String, f64)>,
        at: Vec<At>,
        of: Vec<String>,
        mean: bool,
    ) -> PyResult<Outcome> {
        let changes = Changes { plus, times, at: points(at)?, of, mean };
        self.on_rows(py, |data| self.model.effects(data, &changes))
            .map(|result| Outcome::new(result, self.model.options()))
    }

    fn means(
        &self,
        py: Python<'_>,
        of: Vec<String>,
        within: Vec<String>,
        at: Vec<At>,
        adjust: &str,
    ) -> PyResult<Outcome> {
        let levels = Levels { of, within, at: points(at)?, adjust: adjust.parse().map_err(exception)? };
        self.run(py, false, |_, data| self.model.means(data, &levels))
            .map(|result| Outcome::new(result, self.model.options()))
    }

    fn best(&self, py: Python<'_>, goal: &str, at: Vec<At>) -> PyResult<Outcome> {
        let points = points(at)?;
        self.run(py, false, |_, data| self.model.best(data, goal.parse()?, &points))
            .map(|result| Outcome::new(result, self.model.options()))
    }

    fn solve(&self, py: Python<'_>, variable: &str, target: f64, at: Vec<At>, replicates: u64) -> PyResult<Outcome> {
        let points = points(at)?;
        self.run(py, false, |_, data| self.model.solve_replicated(data, variable, target, &points, replicates))
            .map(|result| Outcome::new(result, self.model.options()))
    }

    fn plan_unknowns(
        &self,
        py: Python<'_>,
        new: &PyData,
        variable: &str,
        at: Vec<At>,
        replicates: u64,
        keep: Vec<String>,
    ) -> PyResult<Plan> {
        let points = points(at)?;
        self.on_new(py, Some(new), |data, new| {
            self.model.plan_unknowns(data, new.expect("it was given"), variable, (&points, replicates), &keep)
        })
        .map(Plan)
    }

    fn unknowns(&self, py: Python<'_>, plan: &Plan, new: &PyData) -> PyResult<Outcome> {
        self.on(py, new, |new| self.model.unknowns(&plan.0, new))
            .map(|result| Outcome::new(result, self.model.options()))
    }

    fn total(&self, py: Python<'_>, new: Option<&PyData>) -> PyResult<Outcome> {
        self.on_new(py, new, |data, new| self.model.total(data, new))
            .map(|result| Outcome::new(result, self.model.options()))
    }

    fn predict_at(&self, py: Python<'_>, at: Vec<At>, total: bool) -> PyResult<Outcome> {
        let points = points(at)?;
        self.run(py, false, |_, data| {
            let predictions = self.model.predict_at(data, &points)?;
            Ok(predictions.with_total(total.then(|| self.model.total_at(data, &points)).transpose()?))
        })
        .map(|result| Outcome::new(result, self.model.options()))
    }

    fn predict(&self, py: Python<'_>, new: Option<&PyData>, keep: Vec<String>) -> PyResult<Outcome> {
        self.on_new(py, new, |data, new| self.model.predict(data, new, &keep))
            .map(|result| Outcome::new(result, self.model.options()))
    }

    fn residuals(&self, py: Python<'_>, keep: Vec<String>) -> PyResult<Outcome> {
        self.on_rows(py, |data| self.model.residuals(data, &keep))
            .map(|result| Outcome::new(result, self.model.options()))
    }

    fn report(&self, py: Python<'_>) -> PyResult<Page> {
        let (json, html, plots) = self.on_rows(py, |data| {
            let report = Report::new(&self.model, data, &Invocation::from_python(self.model.options()))?;
            Ok((serde_json::to_string(&report), report.html(), report.plots()))
        })?;
        Ok((json.map_err(unwritable)?, html, plots))
    }

    fn plan_predictions(&self, py: Python<'_>, new: Option<&PyData>, keep: Vec<String>) -> PyResult<Plan> {
        self.on_new(py, new, |data, new| self.model.plan_predictions(data, new, &keep)).map(Plan)
    }

    fn plan_residuals(&self, py: Python<'_>, keep: Vec<String>) -> PyResult<Plan> {
        self.on_rows(py, |data| self.model.plan_residuals(data, &keep)).map(Plan)
    }

    /// A plan's results for `rows`, and the JSON of what was found on the way.
    fn rows(&self, py: Python<'_>, plan: &Plan, rows: &PyData) -> PyResult<(Rows, String)> {
        let (rows, written) = self.on(py, rows, |data| {
            self.model
                .collect_rows(&plan.0, data)
                .map(|(blocks, written)| (Rows::new(&plan.0, blocks, &rows.types), written))
        })?;
        Ok((rows, serde_json::to_string(&written).map_err(unwritable)?))
    }

    /// Streams a plan's results for `rows` to a file, and returns the JSON of what was found on the way.
    fn write_rows(&self, py: Python<'_>, plan: &Plan, rows: &PyData, path: PathBuf) -> PyResult<String> {
        let inputs = [self.paths(), &rows.paths].concat();
        let written = self.on(py, rows, |data| {
            let plan = RowFile::suited(unbend::remote::decode(&unbend::remote::encode(&plan.0)?)?, &path);
            let mut file = RowFile::create(&path, &plan, &rows.types, &inputs)?;
            let written = self.model.write_rows(&plan, data, &mut |block| file.write(block))?;
            file.finish().map(|()| written)
        })?;
        serde_json::to_string(&written).map_err(unwritable)
    }
}
