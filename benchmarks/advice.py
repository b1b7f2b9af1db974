"""Scores `advise` on real data from R's packages: it advises on four fifths of the rows and predicts the rest, in turn.

Usage: advice.py BINARY   (needs R with MASS, boot, carData, mgcv, nlme, robustbase and AER)
"""

import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

FORMULAS = {
    "datasets::USArrests": "Murder ~ Assault + UrbanPop + Rape",
    "datasets::iris": "Petal.Width ~ Petal.Length + Sepal.Length + Sepal.Width",
    "datasets::attitude": "rating ~ complaints + learning + advance",
    "MASS::Rubber": "loss ~ hard + tens",
    "MASS::petrol": "Y ~ SG + VP + V10 + EP",
    "MASS::Sitka": "size ~ Time + treat",
    "MASS::geyser": "waiting ~ duration",
    "MASS::nlschools": "lang ~ IQ + SES + GS",
    "MASS::UScereal": "calories ~ protein + fat + carbo + sugars",
    "MASS::Traffic": "y ~ limit + day",
    "boot::calcium": "cal ~ time",
    "boot::urine": "calc ~ gravity + ph + cond + urea",
    "carData::Chile": "income ~ age + population + education",
    "carData::States": "SATM ~ percent + dollars + pay",
    "carData::Vocab": "vocabulary ~ education + year + sex",
    "carData::Soils": "N ~ pH + Dens + Conduc",
    "nlme::Dialyzer": "rate ~ pressure + QB",
    "nlme::Wafer": "current ~ voltage",
    "robustbase::education": "Y ~ X1 + X2 + X3",
    "robustbase::ambientNOxCH": "ad ~ ba + ef + la",
    "AER::PhDPublications": "articles ~ mentor + prestige + kids + gender",
    "AER::MurderRates": "rate ~ convictions + time + income + noncauc",
    "AER::Medicaid1986": "visits ~ age + income + health1 + children",
    "AER::USSeatBelts": "fatalities ~ miles + income + age + speed65",
}
FOLDS = 5


def scored(binary: str, formula: str, path: Path) -> tuple[float, float]:
    """The RMSE of the predicted means, and the share of the rows within their 95% prediction intervals."""
    header, *rows = path.read_text().splitlines()
    training, held_out, model = (path.with_name(name) for name in ["training.csv", "held-out.csv", "model.json"])
    squares, inside = [], []
    for fold in range(FOLDS):
        training.write_text("\n".join([header, *(row for place, row in enumerate(rows) if place % FOLDS != fold)]))
        held_out.write_text("\n".join([header, *rows[fold::FOLDS]]))
        subprocess.check_output([binary, "advise", formula, training, "--save", model])
        answer = json.loads(subprocess.check_output([binary, "predict", model, "--new", held_out, "--json"]))
        for row, prediction in zip(rows[fold::FOLDS], answer["predictions"], strict=True):
            observed = float(row.split(",")[0])
            guess = next((own for own in [prediction["mean"], prediction["median"]] if own is not None), math.inf)
            low, high = prediction["pi"] or (math.inf, -math.inf)
            squares.append((guess - observed) ** 2)
            inside.append((low is None or low <= observed) and (high is None or observed <= high))
    return math.sqrt(statistics.fmean(squares)), statistics.fmean(inside)


def main(binary: str) -> None:
    """Prints a Markdown table, with each RMSE as a share of the linear model's."""
    print("| data | advice | additive | covered |\n| --- | ---: | ---: | ---: |")
    results = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for name, formula in FORMULAS.items():
            peers = subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R"), name, formula, path])
            plain, additive = map(float, peers.split())
            rmse, covered = scored(binary, formula, path)
            results.append((rmse / plain, additive / plain, covered))
            print(f"| {name} | {rmse / plain:.2f} | {additive / plain:.2f} | {covered:.0%} |")
    ours, theirs, coverages = zip(*results, strict=True)
    typical = " | ".join(f"{statistics.geometric_mean(ratios):.2f}" for ratios in [ours, theirs])
    print(f"| typical | {typical} | {statistics.fmean(coverages):.1%} |")


if __name__ == "__main__":
    main(sys.argv[1])
