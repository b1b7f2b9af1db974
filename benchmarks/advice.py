"""Runs `advise` on real data sets from R's packages, and prints its out-of-sample errors as a Markdown table.

Usage: advice.py BINARY   (needs R with MASS, boot and carData)
"""

import json
import subprocess
import sys
import tempfile

FORMULAS = {
    "datasets::cars": "dist ~ speed",
    "datasets::trees": "Volume ~ Girth + Height",
    "datasets::airquality": "Ozone ~ Solar.R + Wind + Temp",
    "datasets::mtcars": "mpg ~ wt + hp",
    "datasets::stackloss": "stack.loss ~ .",
    "datasets::swiss": "Fertility ~ .",
    "datasets::rock": "perm ~ .",
    "datasets::warpbreaks": "breaks ~ .",
    "datasets::InsectSprays": "count ~ spray",
    "datasets::ToothGrowth": "len ~ .",
    "datasets::Puromycin": "rate ~ .",
    "datasets::LifeCycleSavings": "sr ~ .",
    "datasets::quakes": "stations ~ mag + depth",
    "MASS::mammals": "brain ~ body",
    "MASS::cats": "Hwt ~ .",
    "MASS::hills": "time ~ .",
    "MASS::whiteside": "Gas ~ .",
    "MASS::cpus": "perf ~ syct + mmin + mmax + cach",
    "MASS::Boston": "medv ~ lstat + rm + crim + dis + nox",
    "MASS::quine": "Days ~ .",
    "boot::nuclear": "cost ~ date + cap + ne + ct",
    "carData::Prestige": "prestige ~ income + education",
    "carData::Ornstein": "interlocks ~ .",
    "carData::SLID": "wages ~ education + age + sex",
}


def main(binary: str) -> None:
    """Prints a row for each data set."""
    print("| data | advice | plain | Box-Cox of y | advised |\n| --- | --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        script = "; ".join(f'write.csv({name}, "{index}.csv")' for index, name in enumerate(FORMULAS))
        subprocess.check_call(["Rscript", "-e", script], cwd=folder)
        for index, (name, formula) in enumerate(FORMULAS.items()):
            advice = json.loads(subprocess.check_output([binary, "advise", formula, f"{folder}/{index}.csv", "--json"]))
            errors = [advice["before"]["errors"], advice["response_only"], advice["after"]["errors"]]
            cells = " | ".join(f"{error['rmse']:.3g} / {error['mae']:.3g}" for error in errors)
            print(f"| {name} | {'`' + advice['formula'] + '`' if advice['steps'] else 'left alone'} | {cells} |")


if __name__ == "__main__":
    main(sys.argv[1])
