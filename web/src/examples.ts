// The examples. Each starts as a straight line, so that there is something to mend.

import beetles from "../../examples/beetles.csv";
import cars from "../../examples/cars.csv";
import chicks from "../../examples/chicks.csv";
import looms from "../../examples/looms.csv";
import mammals from "../../examples/mammals.csv";
import ozone from "../../examples/ozone.csv";
import standards from "../../examples/standards.csv";
import trees from "../../examples/trees.csv";

export interface Example {
  name: string;
  text: string;
  formula: string;
  question: string;
  credit: string;
}

const example = (name: string, text: string, formula: string, question: string, credit: string): Example => ({
  name,
  text,
  formula,
  question,
  credit,
});

export const EXAMPLES = [
  example("trees", trees, "volume ~ girth + height", "How much timber is in a tree?", "Ryan, Joiner and Ryan (1976)"),
  example("mammals", mammals, "brain ~ body", "How does the brain grow with the body?", "Allison and Cicchetti (1976)"),
  example("cars", cars, "distance ~ speed", "How far does a car take to stop?", "Ezekiel (1930)"),
  example(
    "ozone",
    ozone,
    "ozone ~ solar + wind + temperature",
    "What weather goes with ozone?",
    "New York State and the National Weather Service",
  ),
  example("looms", looms, "breaks ~ wool * tension", "Which yarn breaks least?", "Tippett (1950)"),
  example("chicks", chicks, "weight ~ day * factor(diet)", "Which diet makes chicks grow?", "Crowder and Hand (1990)"),
  example("beetles", beetles, "killed ~ dose", "What dose kills half of the beetles?", "Bliss (1935)"),
  example(
    "standards",
    standards,
    "density ~ conc",
    "What does an unknown sample hold?",
    "Davidian and Giltinan (1995)",
  ),
];
