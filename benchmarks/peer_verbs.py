"""Each verb's job in expert NumPy, on the fit of `peer.py`. Where it differs from unbend, it does less.

Usage: peer_verbs.py VERB FILE.csv once|timed
`once` does the job and writes any rows; `timed` prints its fastest seconds on the frame in memory.
"""

import sys
import tempfile

import numpy as np
import peer
import polars as pl
from scipy import special
from timing import fastest


class Model:
    """The Box-Cox fit of y to the other columns. Each public method is a verb."""

    def __init__(self, frame: pl.DataFrame):
        self.x, self.y = peer.matrix(frame.drop("y")), frame["y"].to_numpy()
        self.power, self.coefficients, self.covariance, self.variance, self.solve = peer.fit(self.x, self.y)
        self.rows, self.rank = self.x.shape

    def _scored(self) -> tuple[np.ndarray, np.ndarray]:
        logs, fits = np.log(self.y), self.x @ self.coefficients
        self.centre = np.exp(logs.mean())
        return fits, np.expm1(self.power * (logs - logs.mean())) / self.power - fits

    def _leverages(self) -> np.ndarray:
        return np.einsum("ji,ji->i", self.covariance @ self.x.T, self.x.T)

    def _original(self, values: np.ndarray) -> np.ndarray:
        return self.centre * np.exp(np.log1p(self.power * values) / self.power)

    def fit(self) -> object:
        """The coefficients' p-values."""
        errors = np.sqrt(self.variance * self.covariance.diagonal())
        return 2 * special.stdtr(self.rows - self.rank, -abs(self.coefficients) / errors)

    def profile(self) -> object:
        """Sixteen powers, interpolated to the grid."""
        curve = np.polynomial.Chebyshev.interpolate(
            lambda powers: [np.log(self.solve(power)[1]) for power in powers], 15, domain=(-2, 2)
        )
        return curve(np.linspace(-2, 2, 40_001 if self.rows > 10_000 else 17))

    def compare(self) -> object:
        """Against the model with one interaction more."""
        larger = peer.fit(np.vstack([self.x.T, self.x[:, 1] * self.x[:, 2]]).T, self.y)
        df = self.rows - self.rank
        return special.fdtrc(1, df - 2, (self.variance * df / (larger.variance * (df - 1)) - 1) * (df - 2))

    def robust(self) -> object:
        """HC3."""
        scaled = self.x.T * (self._scored()[1] / (1 - self._leverages()))
        return self.covariance @ (scaled @ scaled.T) @ self.covariance

    def effects(self) -> object:
        """Each predictor's effect at the best power and, on up to 1,000 rows, at four more across its interval."""
        self._scored()
        effects, sample = [self._effects(self.x, self.power, self.coefficients)], np.asfortranarray(self.x[:1000])
        for power in self.power + np.array([-2, -1, 1, 2]) / np.sqrt(self.rows):
            effects.append(self._effects(sample, power, self.solve(power)[0]))
        return effects

    def _effects(self, x: np.ndarray, power: float, coefficients: np.ndarray) -> object:
        """Each mean difference and log-ratio, with the difference's variance by the delta method."""
        bases, effects = 1 + power * (x @ coefficients), []
        logs = np.log(bases) / power
        before = np.exp(logs)
        slopes = before / bases
        for column, step in enumerate(power * coefficients[1:], start=1):
            moved = np.log(bases + step) / power
            after = np.exp(moved)
            later = after / (bases + step)
            gradient = (later - slopes) @ x
            gradient[column] += later.sum()
            effects.append(
                (after.sum() - before.sum(), moved.sum() - logs.sum(), gradient @ self.covariance @ gradient)
            )
        return effects

    def residuals(self) -> pl.DataFrame:
        """Each row's fit, residuals and influence."""
        (fits, residuals), leverages, df = self._scored(), self._leverages(), self.rows - self.rank
        internal, odds = residuals / np.sqrt(self.variance * (1 - leverages)), leverages / (1 - leverages)
        external = internal * np.sqrt((df - 1) / (df - internal**2))
        influence = {"cooks_distance": internal**2 * odds / self.rank, "dffits": external * np.sqrt(odds)}
        studentized = {"internal": internal, "external": external}
        return pl.DataFrame({"fitted": fits, "residual": residuals, "leverage": leverages, **studentized, **influence})

    def predict(self) -> pl.DataFrame:
        """Each row's median and smeared mean, with their intervals."""
        (fits, residuals), leverages = self._scored(), self._leverages()
        radius = special.stdtrit(self.rows - self.rank, 0.975) * np.sqrt(self.variance)
        counts, edges = np.histogram(residuals, 256)
        grid = np.linspace(fits.min() - radius, fits.max() + radius, 128)
        smeared = self._original(grid[:, None] + (edges[1:] + edges[:-1]) / 2) @ counts / self.rows
        narrow, wide = radius * np.sqrt(leverages), radius * np.sqrt(1 + leverages)
        centres = [fits, fits - narrow, fits + narrow]
        means = [np.interp(centre, grid, smeared) for centre in centres]
        return pl.DataFrame([*map(self._original, [*centres, fits - wide, fits + wide]), *means])

    def check(self) -> object:
        """The classical tests, the next power of each predictor, PRESS, the VIFs and the unusual rows."""
        table, rows = self.residuals(), self.rows
        fits, residuals, leverages = (table[name].to_numpy() for name in ("fitted", "residual", "leverage"))
        ordered = np.sort(residuals) / residuals.std(ddof=1)
        normality = np.arange(1, 2 * rows, 2) @ (special.log_ndtr(ordered) + special.log_ndtr(-ordered[::-1]))
        squares = residuals**2 - np.mean(residuals**2)
        spread = squares @ self.x
        added = np.vstack([fits**2, fits**2 * fits, self.x.T[1:] ** 2])
        shared = added @ self.x
        curvature = (added @ residuals) ** 2 / (added @ added.T - shared @ self.covariance @ shared.T).diagonal()
        variance = spread @ self.covariance @ spread / squares.var(), np.corrcoef(fits, squares)
        steps, deleted = np.diff(residuals), residuals / (1 - leverages)
        inflation = self.x.var(axis=0) * rows * self.covariance.diagonal()
        unusual = table.top_k(20, by="cooks_distance"), table["external"].abs().max(), self._deciding_rows()
        return normality, special.chdtrc(1, curvature), variance, steps @ steps, deleted @ deleted, inflation, unusual

    def _deciding_rows(self) -> object:
        """Among the first hundred rows, the ten that lower the power most and the ten that raise it, found greedily.

        With many rows no ten decide the power, so an expert would skip this.
        """
        if self.rows > 10_000:
            return None
        x, logs = self.x[:100], np.log(self.y[:100] / self.centre)
        powers = self.power + np.linspace(-6, 6, 12) / np.sqrt(self.rows)
        coefficients, start = map(np.array, zip(*map(self.solve, powers), strict=True))
        found = []
        for side in -1, 1:
            residuals = np.expm1(np.outer(powers, logs)) / powers[:, None] - coefficients @ x.T
            hat, sse, gone = x @ self.covariance @ x.T, start, np.zeros(len(x))
            tilts = np.exp(np.outer(powers, 2 * logs / self.rows))
            for _ in range(10):
                trials = (sse[:, None] - residuals**2 / (1 - hat.diagonal())) * tilts
                row = np.argmax(side * (trials[0] - trials[-1]) - gone)
                shared = hat[row] / (1 - hat[row, row])
                residuals, hat = residuals + np.outer(residuals[:, row], shared), hat + np.outer(hat[row], shared)
                gone[row], sse = np.inf, trials[:, row]
                found.append((row, powers[sse.argmin()]))
        return found


if __name__ == "__main__":
    verb, path, mode = sys.argv[1:]
    data = pl.read_csv(path)
    if mode == "timed":
        data = data.rechunk()
        print(fastest(lambda: getattr(Model(data), verb)()))
    elif isinstance(result := getattr(Model(data), verb)(), pl.DataFrame):
        with tempfile.TemporaryFile() as file:
            result.write_parquet(file, compression="uncompressed", statistics=False)
